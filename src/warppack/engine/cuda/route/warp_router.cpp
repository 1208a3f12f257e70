// Routes that decode a tile, or a touch, with one warp or few.
#include "warppack/engine/cuda/mixed/plan.hpp"
#include "warppack/engine/cuda/route/router.hpp"
#include "warppack/engine/cuda/route/subset.hpp"

namespace warppack::engine::cuda {
namespace {

class warp_router : router {
 public:
  explicit warp_router(const router& start) : router(start) {}

  bool choose() {
    found_.kernel = {kernel_class::light, 0, word_type()};
    return decode_by_warps() || take(hot::mixed_entry{});
  }

 private:
  template <u8 Root, u8 Entropy, u8 Solo, class Others>
  bool take(mixed<spine<Root, Entropy>, Solo, Others>) {
    constexpr u32 most_tile_bytes = 64 << 10;  // Larger tiles are too few for a warp each.
    if (has_slots_ || !asked_.frame_is_aligned || frame_.index_at != frame_.header_bytes ||
        tile_bytes() > most_tile_bytes || !has_only_codecs_of(Others{})) {
      return false;
    }
    const pipeline_set lights = lights_for_warps();
    const dtype word = lights != 0 ? word_type() : dtype::u32;
    const u32 warp_bytes = max_warps * mixed_warp_bytes(size_of(word));
    const u32 blocks =
        std::min({tuned_.mixed_decoder.of(size_of(word)),
                  tuned_.tree_decoder.of(size_of(frame_.type)), blocks_that_fit(warp_bytes)});
    const bool is_general = fastest_access() == access_kind::general;
    const auto kind_of = [&](u32 number) {
      if (contains(lights, number)) return tile_kind::light;
      // A raw tile goes with pipeline 1, which is where a streamed coder looks for its stages.
      const plan own = frame_.plans[greater(number, 1U)];
      const auto suits = [&](u32 stage) {
        return (!is_general || streams_any_box(size_of(word), asked_.is_in_batch)) &&
               suits_one_warp(frame_.at(own, stage), blocks);
      };
      if (number <= 1 && consists_of<spine<Entropy>>(frame_, own) && suits(0))
        return streamed_kind(1, fastest_access());
      if (number <= 1 && size_of(frame_.type) > 1 &&
          consists_of<spine<Root, Entropy>>(frame_, own) && suits(1))
        return streamed_kind(size_of(frame_.type), fastest_access());
      return number != 0 && !is_general && consists_of<spine<Solo>>(frame_, own) && suits(0)
                 ? tile_kind::solo
                 : tile_kind::for_block;
    };
    bool has_any = false;
    for (u32 number = 0; number < frame_.plan_count && frame_.plan_count > 1; ++number)
      has_any |= (found_.kinds.of_pipeline[number] = kind_of(number)) != tile_kind::for_block;
    if (blocks == 0 || !has_any) return false;

    keep_only(frame_, static_cast<pipeline_set>(~lights));
    arena_planner planner(frame_, segments(false, false));
    arena_size size = planner.lay_out(
        {max_warps, interpreter_bytes(most_stages()), true, shared_for(blocks), true});
    size.shared_bytes = greater<u64>(size.shared_bytes, warp_bytes);
    found_.kernel = {kernel_class::mixed, 0, word};
    found_.uses_aligned_values = true;
    return launch(max_warps, size, blocks);
  }

  /// For an entropy coder's stage. With few tiles a block is sooner done, since it decodes a tile's
  /// streams side by side.
  bool suits_one_warp(const operation& step, u32 blocks) const {
    const codecs::needs coding = needs_of(step);
    const u64 few = u64{lesser(coding.busy_warps, max_warps)} * blocks * device_.multiprocessors;
    return !frame_.nullable &&
           sizeof(tile_state) + coding.decode_scratch + coding.warp_scratch <=
               streaming_warp_bytes &&
           (asked_.is_in_batch || tasks() > few);
  }

  /// Formulas alone are not worth the registers of wide light tiles, or a launch.
  pipeline_set lights_for_warps() const {
    const pipeline_set lights = light_pipelines(frame_);
    const bool has_tables = frame_.index_at != frame_.header_bytes;
    return has_tables || (lights & ~frame_.formulas & ~1U) == 0 ? 0 : lights;
  }

  bool decode_by_warps() {
    // Each touch verifies its whole tile, so from some number on it is cheaper to share a decoded
    // one.
    constexpr u64 most_touches_a_tile = 32;
    const format::tiling& tiling = frame_.tiling;
    if (!asked_.frame_is_aligned ||
        (has_slots_ &&
         (tiling.rank != 1 || asked_.touches > most_touches_a_tile * tiling.tile_count))) {
      return false;
    }
    if (!is_light(frame_)) {
      // A gather then has a launch for the light tiles, and one for the others.
      if (has_slots_) found_.lights = lights_for_warps();
      if (asked_.are_touches_apart) route_solos(hot::mixed_entry{});
      keep_only(frame_, static_cast<pipeline_set>(~(found_.lights | found_.solo.pipelines)));
      return false;
    }
    found_.most_blocks = max_grid;
    found_.shape = light_shape(tasks(), size_of(frame_.type));
    return true;
  }

  template <class Streamed, u8 Solo, class Others>
  void route_solos(mixed<Streamed, Solo, Others>) {
    constexpr u32 most_symbols = 16 << 10;
    // Few touches are not worth another launch.
    const u64 few = u64{2} * tuned_.interpreting_decoder * device_.multiprocessors;
    if (frame_.nullable || frame_.tiling.tile_elements > most_symbols || asked_.touches <= few)
      return;
    for (u32 number = 1; number < frame_.plan_count; ++number) {
      if (!consists_of<spine<Solo>>(frame_, frame_.plans[number])) continue;
      const codecs::needs coding = needs_of(frame_.at(frame_.plans[number], 0));
      const u32 warps = lesser(coding.busy_warps, max_warps);
      const u32 symbols_at =
          tile_state_bytes(1) + format::padded(coding.decode_scratch + coding.warp_scratch * warps);
      found_.solo = {only(number), warps * warp_size, symbols_at,
                     symbols_at + format::padded(frame_.tiling.tile_elements)};
      return;
    }
  }
};

}  // namespace

bool route_by_warps(const router& start) { return warp_router(start).choose(); }

}  // namespace warppack::engine::cuda
