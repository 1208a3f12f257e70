#include "warppack/engine/cuda/route/route.hpp"

#include <algorithm>
#include <cstring>

#include "warppack/engine/cuda/coders/layouts.hpp"
#include "warppack/engine/cuda/light/frame.hpp"
#include "warppack/engine/cuda/route/arena.hpp"
#include "warppack/engine/cuda/route/hot_list.hpp"

namespace warppack::engine::cuda {
namespace {

using codecs::max_warps;
using codecs::field::home;

constexpr u32 warp_size = 32;
constexpr u32 max_grid = 0x7fffffff;
constexpr u32 all_of_it = ~0U;

/// No kernel has more on a multiprocessor whose blocks loop over their tiles.
constexpr u32 looping_threads = 1024;

/// Whether `box_offsets` can address every tile.
bool has_short_offsets(const format::tiling& tiling) {
  if (tiling.tile_count == 0) return false;
  format::tile_box box{};
  tiling.find(0, box);
  const auto long_axes =
      std::count_if(box.extents, box.extents + box.rank, [](u32 extent) { return extent > 1; });
  return long_axes <= 3 && box.run_at(box.elements - 1).first < u64{1} << 32;
}

/// Each axis that tiles cut, other than the slowest, ends a joined axis.
bool is_pitched(const format::tiling& tiling, u64 element_bytes) {
  u32 cuts = 0;
  u64 stride = element_bytes;
  for (u32 axis = tiling.rank; axis-- > 1; stride *= tiling.extents[axis]) {
    if (tiling.tile[axis] == tiling.extents[axis]) continue;
    const u64 pitch = stride * tiling.extents[axis];
    const bool whole_rows = cuts > 0 || (pitch | stride * tiling.tile[axis]) % 32 == 0;
    if (++cuts > 2 || !whole_rows) return false;
  }
  return cuts > 0 && stride < u64{1} << 32;
}

template <u8... Ids>
bool starts_with(const operation*& next, const operation* end, spine<Ids...>) {
  constexpr std::array ids{Ids...};
  const operation* const last = next + lesser<std::ptrdiff_t>(ids.size(), end - next);
  const bool matches =
      std::equal(ids.begin(), ids.end(), next, last,
                 [](u8 id, const operation& step) { return id == step.stage.codec; });
  if (matches) next = last;
  return matches;
}

template <class... Spines>
bool starts_with(const operation*& next, const operation* end, either<Spines...>) {
  return (starts_with(next, end, Spines{}) || ...);
}

/// Whether every pipeline is these parts in turn, with its other ports stored.
template <class... Parts>
bool has_only(const frame_plan& frame) {
  return std::all_of(frame.plans + 1, frame.plans + frame.plan_count, [&](plan chosen) {
    const operation* next = &frame.at(chosen, 0);
    const operation* const end = next + chosen.count;
    return (starts_with(next, end, Parts{}) && ...) &&
           std::all_of(next, end,
                       [](const operation& step) { return step.stage.codec == codecs::store::id; });
  });
}

codecs::needs needs_of(const operation& step) {
  return codecs::find(step.stage.codec)->needs(step.stage);
}

/// A batch routes thousands of plans, and most of each is empty.
void copy_used(const frame_plan& from, frame_plan& to) {
  std::memcpy(static_cast<void*>(&to), &from,
              offsetof(frame_plan, operations) + from.operation_count * sizeof(operation));
  std::copy_n(from.header, from.header_bytes, to.header);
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
    if (!(decodes_ ? decode_by_warps() : encode_light())) interpret();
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
      if (frame_.previews && !decodes_) return false;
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
      const u32 warps = std::clamp(frame_.tiling.tile_elements / 4096, max_warps,
                                   codecs::most_warps / (has_many ? 2 : 1));
      if (launch(warps, lay_out(warps))) return true;
      workspace_limit_ /= 2;
      return false;
    }
  }

  bool decode_by_warps() {
    // Each touch verifies its whole tile, so from some number on it is cheaper to share a decoded
    // one.
    constexpr u64 most_touches_a_tile = 32;
    const format::tiling& tiling = frame_.tiling;
    if (!asked_.frame_is_aligned || !is_light(frame_) ||
        (has_slots_ &&
         (tiling.rank != 1 || asked_.touches > most_touches_a_tile * tiling.tile_count))) {
      return false;
    }
    found_.most_blocks = max_grid;
    found_.shape = light_shape(tasks(), size_of(frame_.type));
    return true;
  }

  bool encode_light() {
    if (std::any_of(frame_.operations, frame_.operations + frame_.operation_count,
                    [](const operation& step) {
                      return codecs::find(step.stage.codec)->kind == codecs::role::heavy;
                    })) {
      return false;
    }
    arena_planner planner(frame_, segments(true, false));
    const arena_size size = planner.lay_out({max_warps, sizeof(tile_state), true, all_of_it});
    return launch(max_warps, size);
  }

  /// As many warps as registers and the revisited streams allow, and then as many other streams in
  /// shared memory as leave those.
  void interpret() {
    found_.kernel = {};
    arena_planner planner(frame_, segments(false, false));
    found_.uses_aligned_values = planner.uses_aligned_values() && !has_slots_;
    const u32 most_warps =
        max_warps * (decodes_ ? tuned_.interpreting_decoder : tuned_.interpreting_encoder);
    struct occupancy {
      arena_terms terms;
      u32 blocks;
    };
    const auto with_warps = [&](u32 warps) {
      arena_terms terms{warps, interpreter_start(), true, 0};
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
    launch(best.terms.warps, planner.lay_out(best.terms), best.blocks);
  }

  void embed() {
    arena_planner planner(frame_, segments(false, false));
    const u32 budget = std::clamp(asked_.shared_budget, asked_.other_shared, device_.shared_bytes) -
                       asked_.other_shared;
    arena_size size = planner.lay_out({max_warps, interpreter_start(), true, budget});
    if (size.shared_bytes > budget)
      size = planner.lay_out({max_warps, interpreter_start(), false, budget});
    launch(max_warps, size);
  }

  /// Completes the route, if such a block fits the device.
  bool launch(u32 warps, arena_size size, u32 most_each = all_of_it) {
    const u32 threads = warps * warp_size;
    const u32 each =
        std::min({blocks_that_fit(size.shared_bytes), looping_threads / threads, most_each});
    if (each == 0) return false;
    // A decoder with no arena has a block for each tile, which spares it a long last round.
    const bool loops = asked_.what != task::decode || size.workspace_bytes != 0;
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
    return greater<u64>(
        (region_count(frame_) != 0 ? region_count(frame_) : tiles) * (frame_.plan_count - 1), 1);
  }

  /// The blocks whose arenas stay within the limit, beside an encoder's 8 bytes for each tile.
  u64 affordable(u64 arena_bytes) const {
    const u64 other_bytes = (1 << 20) + 9 * frame_.tiling.tile_count;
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

  u32 interpreter_start() const {
    return interpreter_bytes(
        std::ranges::max(std::span(frame_.plans, frame_.plan_count), {}, &plan::count).count);
  }

  segment_terms segments(bool loads_tiles, bool fuses_root) const {
    const bool has_other_boxes =
        !decodes_ &&
        (frame_.previews || (asked_.what == task::survey && region_count(frame_) != 0));
    return {decodes_, asked_.frame_is_aligned,
            has_slots_ || (has_aligned_runs() && !has_other_boxes), loads_tiles,
            fuses_root && decodes_};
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
  return kernel == kernel_class::hot ? "compiled" : "interpreted";
}

route find_route(const frame_plan& frame, const request& asked, device_limits device) {
  route found;
  found.arena_bytes = 0;
  found.uses_aligned_values = false;
  copy_used(frame, found.plan);
  router(found, asked, device).choose();
  return found;
}

u32 resident_blocks(u64 tasks, u32 threads, u32 shared_bytes, device_limits device) {
  const u32 each = std::clamp(device.shared_bytes / shared_bytes, 1U, looping_threads / threads);
  return static_cast<u32>(std::clamp<u64>(tasks, 1, u64{each} * device.multiprocessors));
}

}  // namespace warppack::engine::cuda
