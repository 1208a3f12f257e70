// A preset chooses for each *region* of consecutive tiles. This says where its samples lie, and
// what a pipeline's size on one means for a tile.
#pragma once

#include "warppack/codecs/statistics/samples.hpp"
#include "warppack/engine/tile.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::engine {

/// For a tile's `search`.
struct advice {
  pipeline_set trials;
  pipeline_set fallbacks;
  pipeline_set first_fallbacks;
  u16 favourite;  ///< The trial that is likeliest to win, or 0.
  u32 allowance;  ///< A tile that the trials shrink to this size needs no fallback.
};

struct alignas(16) pipeline_costs {
  u32 of[format::max_pipelines + 1];
};

/// It starts as zeros.
struct region {
  u64 sizes[format::max_pipelines + 1];  ///< Of each trial.
  pipeline_costs costs;
  advice advised;
};

/// 0 if the frame does not choose by sample.
WARPPACK_HOST_DEVICE u64 region_count(const frame_plan& frame) {
  if (frame.sampling.tier_count == 0) return 0;
  return ceil_div(frame.tiling.tile_count, u64{1} << frame.sampling.region_shift);
}

WARPPACK_HOST_DEVICE u32 tiles_in_region(const frame_plan& frame, u64 region) {
  const u32 shift = frame.sampling.region_shift;
  return static_cast<u32>(lesser(u64{1} << shift, frame.tiling.tile_count - (region << shift)));
}

/// Slices from the middles of a region's equal parts, or the start of a short one, as a tile.
WARPPACK_HOST_DEVICE void find_slices(const frame_plan& frame, u64 region, format::tile_box& box) {
  const u32 slice = frame.sampling.slice_elements;
  const u32 sample = sampling_terms::slices * slice;
  const u64 whole = u64{frame.tiling.tile_elements} << frame.sampling.region_shift;
  const u64 first = region * whole;
  const auto length = static_cast<u32>(lesser(whole, frame.tiling.elements - first));
  // A long stride is no power of two, which data often repeats by.
  const u32 most = length / sample;
  const u32 slices_each = most - (most >= 256 ? most / 15 : most >= 32 ? 1 : 0);
  box.rank = 1;
  box.elements = box.extents[0] = lesser(length, sample);
  box.origin = first + u64{slices_each / 2} * slice;
  box.joined_rank = slices_each > 1 ? 2 : 1;
  const u32 run = slices_each > 1 ? slice : box.elements;
  box.joined[0] = {run, divider::by(greater(run, 2U))};
  box.joined[1] = {sampling_terms::slices, divider::by(sampling_terms::slices)};
  box.strides[0] = 1;
  box.strides[1] = u64{slices_each} * slice;
}

/// A region has a *trial* of each pipeline. Matches lie far apart, so a pipeline that looks for
/// them is tried on a whole tile. Trial 0 is the control, another pipeline on that same tile, which
/// tells how typical of the region it is.
struct trial {
  u64 region;
  u32 number;

  WARPPACK_HOST_DEVICE u32 pipeline(const frame_plan& frame) const {
    return number == 0 ? frame.sampling.control : number;
  }

  WARPPACK_HOST_DEVICE void find_sample(const frame_plan& frame, format::tile_box& box) const {
    const sampling_terms& terms = frame.sampling;
    const bool takes_tile = number == 0 || contains(terms.matching, number);
    if (!takes_tile && terms.slice_elements != 0) return find_slices(frame, region, box);
    // The array's last tile may be a sliver.
    const u64 first = region << terms.region_shift;
    const u64 others = greater<u64>(frame.tiling.tile_count - 1 - first, 1);
    const auto among = static_cast<u32>(lesser(u64{1} << terms.region_shift, others));
    const u64 tile = first + codecs::sample_position(static_cast<u32>(region), among);
    frame.tiling.find(tile, box, takes_tile ? nullptr : frame.preview);
  }

  /// The size of a whole tile, from that of a sample of `elements`, in which the estimates' `fixed`
  /// parts are not counted. It is never 0.
  WARPPACK_HOST_DEVICE u32 tile_bytes(const frame_plan& frame, u32 elements, u32 size, u32 fixed,
                                      const stage_extent* stages) const {
    const plan tried = frame.plans[pipeline(frame)];
    const auto grown = [&](u64 bytes) { return bytes * frame.tiling.tile_elements / elements; };
    // A codec that takes a sample's runs may have no room for a tile's.
    if (size == codecs::refused ||
        (tried.count > 1 && grown(stages[1].input_bytes) > frame.at(tried, 1).stage.input.capacity))
      return frame.largest_tile_bytes;
    // Nor do a section's own header and padding grow.
    u32 once = format::directory_bytes(tried.count);
    WARPPACK_NO_UNROLL
    for (u32 index = 0; index < tried.count; ++index)
      once += lesser(format::padded(stages[index].section_bytes), format::padded(1U));
    return static_cast<u32>(
        lesser<u64>(once + fixed + grown(size - once), frame.largest_tile_bytes));
  }
};

/// Those that a region has, as a set.
WARPPACK_HOST_DEVICE u32 trials_of(const frame_plan& frame) {
  return (1U << frame.plan_count) - (frame.sampling.matching == 0 ? 2 : 1);
}

/// These run only if the others' sizes show that they can matter.
WARPPACK_HOST_DEVICE u32 later_trials(const frame_plan& frame) {
  return trials_of(frame) & (frame.sampling.for_sparse | 1U);
}

}  // namespace warppack::engine
