#include "warppack/engine/cuda/route/route.hpp"

#include "warppack/engine/cuda/coders/layouts.hpp"
#include "warppack/engine/cuda/route/router.hpp"
#include "warppack/engine/cuda/route/subset.hpp"

namespace warppack::engine::cuda {
namespace {

/// Tries the classes in turn, and itself routes those that interpret.
class plan_router : router {
 public:
  using router::router;

  void choose() {
    if (asked_.what >= task::embedded_encode) return embed();
    if (asked_.what == task::survey) return interpret();
    if (route_hot(*this) || (decodes_ ? route_by_warps(*this) : encode_light())) return;
    interpret(!decodes_ && has_only_codecs_of(hot::matching_entry{}) ? kernel_class::matching
                                                                     : kernel_class::interpreted);
  }

 private:
  bool encode_light() {
    if (std::any_of(frame_.operations, frame_.operations + frame_.operation_count, is_heavy))
      return false;
    found_.kernel = {kernel_class::light, 0, word_type()};
    arena_planner planner(frame_, segments(true, false));
    const arena_size size = planner.lay_out({max_warps, sizeof(tile_state), true, all_of_it});
    // These encoders are so fast that a tile is worth moving twice only if it has halved.
    return launch_parking(1, max_warps, size);
  }

  void interpret(kernel_class kind = kernel_class::interpreted) {
    found_.kernel = {kind};
    arena_planner planner(frame_, segments(false, false));
    found_.uses_aligned_values = planner.uses_aligned_values() && !has_slots_;
    const occupancy best = chooses_by_sample()          ? sampled_occupancy(planner)
                           : found_.solo.pipelines != 0 ? remainder_occupancy()
                                                        : interpreter_occupancy(planner);
    // Blocks that drift apart share less of this long code in the cache, so only small tiles park.
    launch_parking(0.5, best.terms.warps, planner.lay_out(best.terms), best.blocks);
  }

  /// Most of a preset's trees are rarely taken, and must not cost the others their blocks.
  occupancy sampled_occupancy(arena_planner& planner) const {
    const u32 start = interpreter_bytes(most_stages());
    const u32 most =
        encoding_blocks() - (size_of(frame_.type) == 8 && tile_bytes() <= 64 << 10 ? 1 : 0);
    const u32 blocks = std::clamp(
        blocks_that_fit(planner.lay_out({max_warps, start, false, 0}).shared_bytes), 1U, most);
    return {{max_warps, start, true, shared_for(blocks), true}, blocks};
  }

  /// A gather's solo launch leaves few tiles, which are done soonest if all have a block at once.
  occupancy remainder_occupancy() const {
    const u32 blocks = 2 * tuned_.interpreting_decoder;
    return {{max_warps / 2, interpreter_bytes(most_stages()), true, shared_for(blocks), true},
            blocks};
  }

  void embed() {
    arena_planner planner(frame_, segments(false, false));
    const u32 budget = std::clamp(asked_.shared_budget, asked_.other_shared, device_.shared_bytes) -
                       asked_.other_shared;
    arena_size size = planner.lay_out({max_warps, interpreter_bytes(most_stages()), true, budget});
    if (size.shared_bytes > budget)
      size = planner.lay_out({max_warps, interpreter_bytes(most_stages()), false, budget});
    launch(max_warps, size);
  }
};

}  // namespace

std::string_view to_string(kernel_class kernel) {
  if (kernel == kernel_class::light) return "light";
  if (kernel == kernel_class::mixed) return "mixed";
  return kernel == kernel_class::hot ? "compiled" : "interpreted";
}

route find_route(const frame_plan& frame, const request& asked, device_limits device) {
  route found;
  found.arena_bytes = 0;
  found.parking_bytes = 0;
  found.lights = 0;
  found.solo = {};
  found.uses_aligned_values = false;
  found.reads_by_warps = false;
  copy_used(frame, found.plan);
  keep_only(found.plan, asked.pipelines);
  // An encoder's hot kernels want no more pipelines than they code.
  if (asked.what == task::encode)
    found.plan.plan_count = lesser(frame.plan_count, bit_length(asked.pipelines));
  plan_router(found, asked, device).choose();
  return found;
}

u32 resident_blocks(u64 tasks, u32 threads, u32 shared_bytes, device_limits device) {
  const u32 each = std::clamp(device.shared_bytes / shared_bytes, 1U, looping_threads / threads);
  return static_cast<u32>(std::clamp<u64>(tasks, 1, u64{each} * device.multiprocessors));
}

}  // namespace warppack::engine::cuda
