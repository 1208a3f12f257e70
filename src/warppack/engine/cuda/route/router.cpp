#include "warppack/engine/cuda/route/router.hpp"

#include <bit>

#include "warppack/engine/cuda/coders/layouts.hpp"
#include "warppack/engine/cuda/route/traits.hpp"
#include "warppack/engine/search.hpp"

namespace warppack::engine::cuda {

router::router(route& found, const request& asked, device_limits device)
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

router::occupancy router::interpreter_occupancy(arena_planner& planner) const {
  return best_occupancy(planner, interpreter_bytes(most_stages()),
                        decodes_ ? tuned_.interpreting_decoder : encoding_blocks());
}

u32 router::encoding_blocks() const {
  return found_.kernel.kind == kernel_class::matching ? tuned_.matching_encoder
                                                      : tuned_.interpreting_encoder;
}

bool router::chooses_by_sample() const {
  return (asked_.what == task::encode || asked_.what == task::survey) && region_count(frame_) != 0;
}

router::occupancy router::best_occupancy(arena_planner& planner, u32 shared_start,
                                         u32 full_blocks) const {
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

bool router::launch_parking(double raw_tiles, u32 warps, arena_size size, u32 most_each) {
  if (!launch(warps, size, most_each)) return false;
  // A block that has one tile has nothing to do while that waits.
  if (asked_.what != task::encode || tile_bytes() > 64 << 10 || tasks() <= found_.most_blocks)
    return true;
  const u32 parking_bytes = align_up<512>(static_cast<u32>(raw_tiles * frame_.largest_tile_bytes));
  if (affordable(size.workspace_bytes + parking_bytes) < found_.shape.blocks) return true;
  found_.parking_bytes = parking_bytes;
  found_.arena_bytes += parking_bytes;
  return true;
}

bool router::launch(u32 warps, arena_size size, u32 most_each) {
  const u32 threads = warps * warp_size;
  const u32 each =
      std::min({blocks_that_fit(size.shared_bytes), looping_threads / threads, most_each});
  if (each == 0) return false;
  // A decoder with no arena has a block for each tile, which spares it a long last round, and one
  // for the header.
  const bool loops = asked_.what != task::decode || size.workspace_bytes != 0 ||
                     found_.kernel.kind == kernel_class::mixed;
  found_.most_blocks = static_cast<u32>(
      loops ? lesser<u64>(u64{each} * device_.multiprocessors, affordable(size.workspace_bytes))
            : max_grid);
  found_.shape = {static_cast<u32>(lesser<u64>(tasks() + (loops ? 0 : 1), found_.most_blocks)),
                  threads, static_cast<u32>(size.shared_bytes) + asked_.other_shared};
  found_.arena_bytes = size.workspace_bytes;
  return true;
}

u64 router::tasks() const {
  const u64 tiles = frame_.tiling.tile_count;
  if (has_slots_) return greater<u64>(asked_.touches, 1);
  if (asked_.what == task::encode) return tiles + 1;  // One more ticket goes to the header.
  if (decodes_) return greater<u64>(tiles, 1);
  if (region_count(frame_) != 0) return region_count(frame_) * std::popcount(trials_of(frame_)) + 1;
  return greater<u64>(tiles * (frame_.plan_count - 1), 1);
}

u64 router::affordable(u64 arena_bytes) const {
  const u64 other_bytes =
      (1 << 20) + 9 * frame_.tiling.tile_count + sizeof(region) * region_count(frame_);
  const u64 room = workspace_limit_ - lesser(other_bytes, workspace_limit_ / 2);
  return greater<u64>(room / greater<u64>(arena_bytes, 1), 1);
}

u32 router::blocks_that_fit(u64 shared_bytes) const {
  const u32 reserved = tuned_.reserved_shared_bytes;
  return static_cast<u32>((device_.shared_bytes + reserved) /
                          align_up<128>(shared_bytes + asked_.other_shared + reserved));
}

u32 router::shared_for(u32 blocks) const {
  const u32 reserved = tuned_.reserved_shared_bytes;
  return (device_.shared_bytes + reserved) / blocks / 128 * 128 - reserved - asked_.other_shared;
}

u32 router::most_stages() const {
  return std::ranges::max(std::span(frame_.plans, frame_.plan_count), {}, &plan::count).count;
}

segment_terms router::segments(bool loads_tiles, bool fuses_root) const {
  const bool has_other_boxes =
      !decodes_ && (frame_.previews || (asked_.what == task::survey && region_count(frame_) != 0));
  return {
      decodes_,    asked_.frame_is_aligned, has_slots_ || (has_aligned_runs() && !has_other_boxes),
      loads_tiles, fuses_root && decodes_,  false,
      false,       chooses_by_sample()};
}

bool router::has_aligned_runs() const {
  const format::tiling& tiling = frame_.tiling;
  return asked_.values_are_aligned && tiling.linear &&
         (tiling.tile_count <= 1 || tile_bytes() % 16 == 0);
}

access_kind router::fastest_access() const {
  if (has_slots_ || !asked_.values_are_aligned || !asked_.frame_is_aligned)
    return access_kind::general;
  if (has_aligned_runs()) return access_kind::linear;
  return is_pitched(frame_.tiling, size_of(frame_.type)) ? access_kind::pitched
                                                         : access_kind::general;
}

}  // namespace warppack::engine::cuda
