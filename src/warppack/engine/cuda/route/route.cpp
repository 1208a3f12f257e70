#include "warppack/engine/cuda/route/route.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "warppack/engine/cuda/coders/layouts.hpp"
#include "warppack/engine/cuda/mixed/plan.hpp"
#include "warppack/engine/cuda/route/arena.hpp"
#include "warppack/engine/cuda/route/matching.hpp"
#include "warppack/engine/cuda/route/subset.hpp"
#include "warppack/engine/cuda/route/traits.hpp"

namespace warppack::engine::cuda {
namespace {

using codecs::max_warps;
using codecs::field::home;

constexpr u32 warp_size = 32;
constexpr u32 max_grid = 0x7fffffff;
constexpr u32 all_of_it = ~0U;

/// No kernel has more on a multiprocessor whose blocks loop over their tiles.
constexpr u32 looping_threads = 1024;

bool is_heavy(const operation& step) {
  return codecs::find(step.stage.codec)->kind == codecs::role::heavy;
}

codecs::needs needs_of(const operation& step) {
  return codecs::find(step.stage.codec)->needs(step.stage);
}

class router {
 public:
  router(route& found, const request& asked, device_limits device)
      : found_(found),
        frame_(found.plan),
        asked_(asked),
        device_(device),
        tuned_(tuning_for(device.architecture)),
        decodes_(asked.what == task::decode || asked.what == task::gather ||
                 asked.what == task::embedded_decode),
        has_slots_(asked.what >= task::gather) {
    frame_.has_short_offsets = has_slots_ || has_short_offsets(frame_.tiling);
  }

  void choose() {
    if (asked_.what >= task::embedded_encode) return embed();
    if (asked_.what == task::survey) return interpret();
    const bool may_be_hot = frame_.plan_count > 1 && !frame_.nullable;
    if (may_be_hot && find_hot_entry([&](u8 number, auto entry) {
          found_.kernel = {kernel_class::hot, number};
          return take(entry);
        })) {
      return;
    }
    found_.kernel = {kernel_class::light, 0, word_type()};
    if (decodes_ ? decode_by_warps() || take(hot::mixed_entry{}) : encode_light()) return;
    interpret(!decodes_ && has_only_codecs_of(hot::matching_entry{}) ? kernel_class::matching
                                                                     : kernel_class::interpreted);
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
      shared += coding.decode_scratch + coding.warp_scratch * (has_slots_ ? warps : max_warps);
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
    return launch(best.terms.warps, planner.lay_out(best.terms), best.blocks);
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
    return launch(warps,
                  {sizeof(run_state) +
                       (decodes_ ? layout.image : layout.staging + needs_of(stages[0]).staging),
                   0});
  }

  template <home Home, class Heads, class Tail>
  bool take(in_passes<Home, Heads, Tail>) {
    if (!has_only<Heads, Tail>(frame_) || !frame_.has_short_offsets) return false;
    found_.kernel.type = word_type();
    if constexpr (Home == home::shared) {
      if (frame_.plan_count != 2) return false;
      arena_planner planner(frame_, segments(false, true));
      return launch(max_warps, planner.lay_out({max_warps, sizeof(tile_state), true, all_of_it}));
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
      keep_only(frame_, static_cast<pipeline_set>(~found_.lights));
      return false;
    }
    found_.most_blocks = max_grid;
    found_.shape = light_shape(tasks(), size_of(frame_.type));
    return true;
  }

  bool encode_light() {
    if (std::any_of(frame_.operations, frame_.operations + frame_.operation_count, is_heavy))
      return false;
    arena_planner planner(frame_, segments(true, false));
    const arena_size size = planner.lay_out({max_warps, sizeof(tile_state), true, all_of_it});
    return launch(max_warps, size);
  }

  template <u8... Ids>
  bool has_only_codecs_of(any_tree_of<Ids...>) const {
    return std::all_of(frame_.operations, frame_.operations + frame_.operation_count,
                       is_among<Ids...>);
  }

  void interpret(kernel_class kind = kernel_class::interpreted) {
    found_.kernel = {kind};
    arena_planner planner(frame_, segments(false, false));
    found_.uses_aligned_values = planner.uses_aligned_values() && !has_slots_;
    const occupancy best =
        chooses_by_sample() ? sampled_occupancy(planner) : interpreter_occupancy(planner);
    launch(best.terms.warps, planner.lay_out(best.terms), best.blocks);
  }

  struct occupancy {
    arena_terms terms;
    u32 blocks;
  };

  occupancy interpreter_occupancy(arena_planner& planner) const {
    return best_occupancy(planner, interpreter_bytes(most_stages()),
                          decodes_ ? tuned_.interpreting_decoder : encoding_blocks());
  }

  u32 encoding_blocks() const {
    return found_.kernel.kind == kernel_class::matching ? tuned_.matching_encoder
                                                        : tuned_.interpreting_encoder;
  }

  bool chooses_by_sample() const {
    return (asked_.what == task::encode || asked_.what == task::survey) &&
           region_count(frame_) != 0;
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

  /// As many warps as registers and the revisited streams allow, and then as many other streams in
  /// shared memory as leave those.
  occupancy best_occupancy(arena_planner& planner, u32 shared_start, u32 full_blocks) const {
    const u32 most_warps = max_warps * full_blocks;
    const auto with_warps = [&](u32 warps) {
      arena_terms terms{warps, shared_start, true, 0};
      u32 blocks = blocks_that_fit(planner.lay_out(terms).shared_bytes);
      if (blocks < tuned_.fewest_blocks) {
        terms.shares_revisited = false;
        blocks = blocks_that_fit(planner.lay_out(terms).shared_bytes);
      }
      return occupancy{terms, std::clamp(blocks, 1U, most_warps / warps)};
    };
    occupancy best = with_warps(max_warps);
    if (constexpr u32 half = max_warps / 2; planner.busy_warps() <= half) {
      // Where half of a block would idle, smaller blocks are better even if a few warps are lost.
      const occupancy smaller = with_warps(half);
      if (2 * smaller.blocks >= 3 * best.blocks) best = smaller;
    }
    best.terms.shared_budget = shared_for(best.blocks);
    return best;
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

  /// Completes the route, if such a block fits the device.
  bool launch(u32 warps, arena_size size, u32 most_each = all_of_it) {
    const u32 threads = warps * warp_size;
    const u32 each =
        std::min({blocks_that_fit(size.shared_bytes), looping_threads / threads, most_each});
    if (each == 0) return false;
    // A decoder with no arena has a block for each tile, which spares it a long last round.
    const bool loops = asked_.what != task::decode || size.workspace_bytes != 0 ||
                       found_.kernel.kind == kernel_class::mixed;
    found_.most_blocks = static_cast<u32>(
        loops ? lesser<u64>(u64{each} * device_.multiprocessors, affordable(size.workspace_bytes))
              : max_grid);
    found_.shape = {static_cast<u32>(lesser<u64>(tasks(), found_.most_blocks)), threads,
                    static_cast<u32>(size.shared_bytes) + asked_.other_shared};
    found_.arena_bytes = size.workspace_bytes;
    return true;
  }

  u64 tasks() const {
    const u64 tiles = frame_.tiling.tile_count;
    if (has_slots_) return greater<u64>(asked_.touches, 1);
    if (asked_.what == task::encode) return tiles + 1;  // One more ticket goes to the header.
    if (decodes_) return greater<u64>(tiles, 1);
    if (region_count(frame_) != 0)
      return region_count(frame_) * std::popcount(trials_of(frame_)) + 1;
    return greater<u64>(tiles * (frame_.plan_count - 1), 1);
  }

  /// The blocks whose arenas stay within the limit, beside what an encoder zeroes.
  u64 affordable(u64 arena_bytes) const {
    const u64 other_bytes =
        (1 << 20) + 9 * frame_.tiling.tile_count + sizeof(region) * region_count(frame_);
    const u64 room = workspace_limit_ - lesser(other_bytes, workspace_limit_ / 2);
    return greater<u64>(room / greater<u64>(arena_bytes, 1), 1);
  }

  u32 blocks_that_fit(u64 shared_bytes) const {
    const u32 reserved = tuned_.reserved_shared_bytes;
    return static_cast<u32>((device_.shared_bytes + reserved) /
                            align_up<128>(shared_bytes + asked_.other_shared + reserved));
  }

  u32 shared_for(u32 blocks) const {
    const u32 reserved = tuned_.reserved_shared_bytes;
    return (device_.shared_bytes + reserved) / blocks / 128 * 128 - reserved - asked_.other_shared;
  }

  u32 most_stages() const {
    return std::ranges::max(std::span(frame_.plans, frame_.plan_count), {}, &plan::count).count;
  }

  segment_terms segments(bool loads_tiles, bool fuses_root) const {
    const bool has_other_boxes =
        !decodes_ &&
        (frame_.previews || (asked_.what == task::survey && region_count(frame_) != 0));
    return {decodes_,
            asked_.frame_is_aligned,
            has_slots_ || (has_aligned_runs() && !has_other_boxes),
            loads_tiles,
            fuses_root && decodes_,
            false,
            chooses_by_sample()};
  }

  bool has_aligned_runs() const {
    const format::tiling& tiling = frame_.tiling;
    return asked_.values_are_aligned && tiling.linear &&
           (tiling.tile_count <= 1 || tile_bytes() % 16 == 0);
  }

  access_kind fastest_access() const {
    if (has_slots_ || !asked_.values_are_aligned || !asked_.frame_is_aligned)
      return access_kind::general;
    if (has_aligned_runs()) return access_kind::linear;
    return is_pitched(frame_.tiling, size_of(frame_.type)) ? access_kind::pitched
                                                           : access_kind::general;
  }

  u32 tile_bytes() const { return frame_.tiling.tile_elements * size_of(frame_.type); }
  dtype word_type() const { return size_of(frame_.type) == 8 ? dtype::u64 : dtype::u32; }

  /// Kernels depend on an element's width alone.
  static dtype one_of_width(dtype type) { return codecs::light::as_unsigned({type, 0}).type; }

  route& found_;
  frame_plan& frame_;
  const request& asked_;
  device_limits device_;
  tuning tuned_;
  bool decodes_;
  bool has_slots_;
  u64 workspace_limit_ = u64{256} << 20;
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
  found.lights = 0;
  found.uses_aligned_values = false;
  copy_used(frame, found.plan);
  keep_only(found.plan, asked.pipelines);
  // An encoder's hot kernels want no more pipelines than they code.
  if (asked.what == task::encode)
    found.plan.plan_count = lesser(frame.plan_count, bit_length(asked.pipelines));
  router(found, asked, device).choose();
  return found;
}

u32 resident_blocks(u64 tasks, u32 threads, u32 shared_bytes, device_limits device) {
  const u32 each = std::clamp(device.shared_bytes / shared_bytes, 1U, looping_threads / threads);
  return static_cast<u32>(std::clamp<u64>(tasks, 1, u64{each} * device.multiprocessors));
}

}  // namespace warppack::engine::cuda
