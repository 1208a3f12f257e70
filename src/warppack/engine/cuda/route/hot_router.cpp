// Routes for the entries of the hot list.
#include <utility>

#include "warppack/engine/cuda/coders/layouts.hpp"
#include "warppack/engine/cuda/route/router.hpp"
#include "warppack/engine/cuda/route/traits.hpp"

namespace warppack::engine::cuda {
namespace {

using codecs::field::home;

class hot_router : router {
 public:
  explicit hot_router(const router& start) : router(start) {}

  bool choose() {
    return frame_.plan_count > 1 && !frame_.nullable && find_hot_entry([&](u8 number, auto entry) {
             found_.kernel = {kernel_class::hot, number};
             return take(entry);
           });
  }

 private:
  // Each of these tells whether the frame suits it, and if so completes the route.

  template <u8... Ids>
  bool take(streamed<spine<Ids...>>) {
    if (frame_.plan_count != 2 || !has_only<spine<Ids...>>(frame_)) return false;
    if (has_slots_ && !asked_.frame_is_aligned) return false;
    const std::span stages(&frame_.at(frame_.plans[1], 0), frame_.plans[1].count);
    const codecs::needs coding = needs_of(stages[sizeof...(Ids) - 1]);
    u32 warps = lesser(coding.busy_warps, max_warps);
    u32 shared = sizeof(tile_state);
    if (decodes_) {
      // With few tiles, more warps shorten all but the streams.
      while (has_slots_ && 2 * warps <= max_warps &&
             asked_.touches * 2 * warps * warp_size <=
                 u64{looping_threads} * device_.multiprocessors) {
        warps *= 2;
      }
      shared += coding.decode_scratch + coding.warp_scratch * warps;
    } else {
      // Warps beyond the streams still help to count and copy, which pays on a large tile.
      if (tile_bytes() > 32 << 10) warps = max_warps;
      shared += coding.encode_scratch + coding.staging;
      if (stages.size() > 1) shared += format::padded(stages.back().stage.input.capacity);
    }
    if (stages.size() > 1) found_.kernel.type = one_of_width(frame_.type);
    found_.kernel.access = fastest_access();
    return launch(warps, {shared, 0});
  }

  template <u8 Entropy, u8 Solo>
  bool take(streamed_or_solo<Entropy, Solo>) {
    const u32 last = frame_.plan_count - 1;
    if (!decodes_ || has_slots_ || last > 2 ||
        !consists_of<spine<Solo>>(frame_, frame_.plans[last]) ||
        (last == 2 && !consists_of<spine<Entropy>>(frame_, frame_.plans[1]))) {
      return false;
    }
    u32 scratch = 0;
    for (const operation& step : std::span(frame_.operations, frame_.operation_count)) {
      const codecs::needs coding = needs_of(step);
      scratch = greater(scratch, coding.decode_scratch + coding.warp_scratch * max_warps);
    }
    if (fastest_access() == access_kind::linear) found_.kernel.access = access_kind::linear;
    const u32 shared = sizeof(tile_state) + format::padded(scratch);
    operation& solo = frame_.operations[frame_.plans[last].values_at];
    const u32 with_spare = shared + needs_of(solo).spare_scratch;
    if (blocks_that_fit(with_spare) + 1 < tuned_.solo_decoder)
      return launch(max_warps, {shared, 0});
    solo.scratch_at = static_cast<u16>(shared / 16);
    return launch(max_warps, {with_spare, 0});
  }

  template <u8... Ids, u8 Entropy>
  bool take(chained<any_of<Ids...>, Entropy>) {
    const std::span stages(frame_.operations + 1, frame_.plans[1].count);
    const std::span chain = stages.first(stages.size() - 1);
    const u32 width = size_of(frame_.type);
    const auto joins = [&](const operation& step) {
      return is_among<Ids...>(step) && (decodes_ || codecs::find(step.stage.codec)->encodes_groups);
    };
    if (frame_.plan_count != 2 || stages.back().stage.codec != Entropy || chain.empty() ||
        chain.size() > max_chain || !std::ranges::all_of(chain, joins) || width < 4 ||
        fastest_access() != access_kind::linear) {
      return false;
    }
    const codecs::needs coding = needs_of(stages.back());
    const u32 group_bytes = codecs::light::group_size * width;
    if (coding.warp_stride % group_bytes != 0) return false;

    const u32 warps = lesser(coding.busy_warps, max_warps);
    u64 shared = sizeof(tile_state);
    const auto take_shared = [&](u32 bytes) {
      return std::exchange(shared, shared + format::padded(bytes));
    };
    const auto take_scratch = [&](operation& step, u32 bytes) {
      step.scratch_at = static_cast<u16>(take_shared(bytes) / 16);
    };
    take_scratch(chain.front(), warps * (decodes_ ? group_bytes : group_bytes / 4));
    take_scratch(stages.back(), decodes_ ? coding.decode_scratch + coding.warp_scratch * warps
                                         : coding.encode_scratch);
    if (!decodes_) {
      for (operation& step : chain)
        step.temporary = place(memory::shared, take_shared(needs_of(step).staging));
      for (operation& step : stages)
        step.staging = place(memory::shared, take_shared(needs_of(step).staging));
    }
    found_.kernel.type = word_type();
    found_.kernel.access = access_kind::linear;
    found_.uses_aligned_values = launch(warps, {shared, 0});
    return found_.uses_aligned_values;
  }

  template <u8... Ids>
  bool suits_compiled_trees() const {
    const std::span stages(frame_.operations, frame_.operation_count);
    const auto suits = [&](const operation& step) {
      // Those that are not light, and pass their elements on or go over them, are compiled for
      // words.
      const bool needs_words = is_heavy(step) &&
                               (step.port_count != 0 || needs_of(step).revisits) &&
                               !needs_of(step).takes_boxes;
      return is_among<Ids...>(step) &&
             (!needs_words || size_of(step.stage.input.type) == size_of(word_type()));
    };
    return !has_slots_ && frame_.has_short_offsets && (!frame_.previews || decodes_) &&
           std::ranges::any_of(stages, is_heavy) && std::ranges::all_of(stages, suits);
  }

  arena_planner planner_with_shared_spines() {
    segment_terms terms = segments(false, true);
    terms.shares_spines = true;
    return {frame_, terms};
  }

  template <u8... Ids>
  bool take(all_shared<any_tree_of<Ids...>>) {
    if (!suits_compiled_trees<Ids...>()) return false;
    const arena_size size = planner_with_shared_spines().lay_out(
        {max_warps, tile_state_bytes(most_stages()), true, all_of_it});
    if (blocks_that_fit(size.shared_bytes) < tuned_.fewest_blocks) return false;
    found_.kernel.type = word_type();
    const blocks_by_width blocks = decodes_ ? tuned_.tree_decoder : tuned_.shared_tree_encoder;
    return launch(max_warps, size, blocks.of(size_of(frame_.type)));
  }

  template <u8... Ids>
  bool take(any_tree_of<Ids...>) {
    if (!suits_compiled_trees<Ids...>()) return false;
    arena_planner interpreted(frame_, segments(false, false));
    const u32 other_blocks = interpreter_occupancy(interpreted).blocks;
    arena_planner planner = planner_with_shared_spines();
    const blocks_by_width blocks = decodes_ ? tuned_.tree_decoder : tuned_.tree_encoder;
    const occupancy best =
        best_occupancy(planner, tile_state_bytes(most_stages()), blocks.of(size_of(frame_.type)));
    // With far fewer tiles in flight, it would lose more than it gains.
    if (!best.terms.shares_revisited || 3 * best.blocks < 2 * other_blocks) return false;
    found_.kernel.type = word_type();
    return launch_parking(2, best.terms.warps, planner.lay_out(best.terms), best.blocks);
  }

  template <class Spine>
  bool take(in_runs<Spine>) {
    if (frame_.plan_count != 2 || !has_only<Spine>(frame_)) return false;
    const operation* const stages = &frame_.at(frame_.plans[1], 0);
    const format::bound_table& bound = frame_.wanted_bound;
    const bool is_even = !bound.is(bound_kind::pointwise) && (decodes_ || !bound.keeps_range());
    const u32 warps = run_layout::threads(frame_.tiling.tile_elements) / warp_size;
    if (size_of(frame_.type) < 4 || !is_even || !needs_of(stages[1]).is_flat || warps > max_warps) {
      return false;
    }
    const run_layout layout(frame_.tiling.tile_elements, size_of(frame_.type));
    found_.kernel.type = word_type();
    const u32 shared = decodes_ ? layout.image : layout.staging + needs_of(stages[0]).staging;
    if (!launch(warps, {sizeof(run_state) + shared, 0})) return false;
    // With a block for every touch, each is done sooner than a lone warp would be.
    found_.reads_by_warps = asked_.are_touches_apart && asked_.touch_runs != 0 &&
                            asked_.touch_runs <= most_read_runs && asked_.frame_is_aligned &&
                            asked_.touches > found_.most_blocks;
    return true;
  }

  template <home Home, class Heads, class Tail>
  bool take(in_passes<Home, Heads, Tail>) {
    if (!has_only<Heads, Tail>(frame_) || !frame_.has_short_offsets) return false;
    found_.kernel.type = word_type();
    if constexpr (Home == home::shared) {
      if (frame_.plan_count != 2) return false;
      segment_terms terms = segments(false, true);
      terms.sinks_in_place = true;
      arena_planner planner(frame_, terms);
      const u32 warps = decodes_ ? tuned_.passes_decoder_warps : max_warps;
      return launch_parking(
          1, warps, planner.lay_out({warps, tile_state_bytes(most_stages()), true, all_of_it}));
    } else {
      if (blocks_that_fit(tile_bytes()) >= 4) return false;  // The interpreter has room then.
      arena_planner planner(frame_, segments(false, true));
      const auto lay_out = [&](u32 warps) {
        return planner.lay_out({warps, sizeof(tile_state), false, 0});
      };
      // Two blocks on a multiprocessor fill each other's waits, if there are tiles and room for
      // both.
      workspace_limit_ *= 2;
      const u64 wanted = lesser(tasks(), u64{2} * device_.multiprocessors);
      const bool has_many = 2 * wanted > u64{3} * device_.multiprocessors &&
                            affordable(lay_out(max_warps).workspace_bytes) >= wanted;
      const u32 warps = std::clamp(frame_.tiling.tile_elements / warp_elements, max_warps,
                                   codecs::most_warps / (has_many ? 2 : 1));
      if (launch(warps, lay_out(warps))) return true;
      workspace_limit_ /= 2;
      return false;
    }
  }

  /// Kernels depend on an element's width alone.
  static dtype one_of_width(dtype type) { return codecs::light::as_unsigned({type, 0}).type; }
};

}  // namespace

bool route_hot(const router& start) { return hot_router(start).choose(); }

}  // namespace warppack::engine::cuda
