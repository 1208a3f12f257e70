// Which pipeline a tile gets. Both engines run this code on integer sizes, so they choose alike.
//
// Given a list, a tile tries every pipeline. A preset's list is too long for that, so all of it is
// tried only on a sample of each region of tiles, and a tile tries the sample's best. If that
// refuses it or comes out far larger than the sample promised, the tile goes down the list until
// one does not. On a GPU all later tiles wait for such a tile, so that is for tiles that are truly
// of another kind.
//
// Very large tiles each have a preview instead: they try the list on their middle, and take its
// best.
#pragma once

#include "warppack/pipeline/plan.hpp"

namespace warppack::engine {

inline constexpr u32 sample_slices = 8;
inline constexpr u32 slice_elements = 512;
inline constexpr u32 sample_elements = sample_slices * slice_elements;

/// How many tiles a region has, as a power of two: 8, and up to 64 in an array that still has 64
/// regions, since trying every pipeline on a sample costs as much as encoding 4 tiles. It is 0 if
/// the tiles do not lend themselves to sampling.
WARPPACK_HOST_DEVICE u8 region_shift_for(const format::tiling& tiling) {
  if (!tiling.linear || tiling.tile_elements < sample_elements) return 0;
  return static_cast<u8>(lesser(greater(bit_length(tiling.tile_count / 128), 3U), 6U));
}

/// 0 if the frame does not choose by sample.
WARPPACK_HOST_DEVICE u64 region_count(const frame_plan& frame) {
  return frame.region_shift == 0 ? 0
                                 : ceil_div(frame.tiling.tile_count, u64{1} << frame.region_shift);
}

/// A region's sample, as a tile: slices from the middles of its equal parts, or all of a short one.
WARPPACK_HOST_DEVICE void find_sample(const frame_plan& frame, u64 region, format::tile_box& box) {
  const u64 whole = u64{frame.tiling.tile_elements} << frame.region_shift;
  const u64 first = region * whole;
  const auto length = static_cast<u32>(lesser(whole, frame.tiling.elements - first));
  const u32 slices_each = length / sample_elements;
  box.rank = 1;
  box.elements = box.extents[0] = lesser(length, sample_elements);
  box.origin = first + slices_each / 2 * slice_elements;
  box.joined_rank = slices_each > 1 ? 2 : 1;
  const u32 run = slices_each > 1 ? slice_elements : box.elements;
  box.joined[0] = {run, divider::by(greater(run, 2U)), 1};
  box.joined[1] = {sample_slices, divider::by(sample_slices), slices_each * slice_elements};
}

/// A pipeline's result on a region's sample, as a number that is greater if the result is better.
/// It is 0 if the sample did not shrink.
WARPPACK_HOST_DEVICE u32 score(const frame_plan& frame, u32 elements, u32 pipeline, u32 size) {
  return size < frame.raw_tile_bytes(elements) ? ~(size << 8 | pipeline) : 0;
}

class search {
 public:
  /// `best_scores` has one for each region, or is null.
  WARPPACK_HOST_DEVICE search(const frame_plan& frame, u64 tile, u32 elements,
                              const u32* best_scores, bool previews = false)
      : best_size_(frame.raw_tile_bytes(elements) + frame.allowed_growth),
        untried_((1U << frame.plan_count) - 2),
        previews_(previews) {
    WARPPACK_NO_UNROLL
    for (u32 pipeline = 1; pipeline < frame.plan_count; ++pipeline) {
      if ((frame.formulas >> frame.plans[pipeline].values_at & 1) == 0) break;
      formulas_ |= 1U << pipeline;
    }
    if (best_scores != nullptr) take_advice(frame, best_scores[tile >> frame.region_shift]);
  }

  /// Whether `next()` is to be tried on the tile's middle.
  WARPPACK_HOST_DEVICE bool is_preview() const { return previews_; }

  /// The pipeline to try, or 0 when the search is over.
  WARPPACK_HOST_DEVICE u32 next() const {
    if ((untried_ & formulas_) == 0 && (untried_ >> advised_ & 1) != 0) return advised_;
    return bit_length((untried_ & (0 - untried_)) >> 1);
  }

  /// Takes the size that `next()` gave, or `refused`, and tells whether it is the best so far.
  WARPPACK_HOST_DEVICE bool record(u32 size) {
    const u32 tried = next();
    untried_ &= ~(1U << tried);
    if (previews_) {
      if (size < best_preview_size_) best_preview_ = tried;
      best_preview_size_ = lesser(size, best_preview_size_);
      previews_ = untried_ != 0;
      if (!previews_) untried_ = (1U << best_preview_) & ~1U;
      return false;
    }
    if (size >= best_size_) return false;
    if (is_formula(tried) || size <= allowance_) untried_ = 0;
    best_ = tried;
    best_size_ = size;
    return true;
  }

  WARPPACK_HOST_DEVICE u32 best() const { return best_; }
  WARPPACK_HOST_DEVICE u32 best_size() const { return best_size_; }

 private:
  WARPPACK_HOST_DEVICE void take_advice(const frame_plan& frame, u32 best_score) {
    if (best_score == 0) {
      untried_ &= formulas_;
      return;
    }
    const u32 promised = (~best_score >> 8) * ceil_div(frame.tiling.tile_elements, sample_elements);
    advised_ = ~best_score & 0xff;
    allowance_ = greater(3 * promised, frame.largest_tile_bytes / 16);
  }

  WARPPACK_HOST_DEVICE bool is_formula(u32 pipeline) const {
    return (formulas_ >> pipeline & 1) != 0;
  }

  u32 best_ = 0;
  u32 best_size_;
  u32 untried_;  ///< A bit for each pipeline.
  bool previews_;
  u32 best_preview_ = 0;
  u32 best_preview_size_ = codecs::refused;
  u32 advised_ = 0;
  u32 allowance_ = 0;  ///< A tile that shrinks to this size looks no further.
  /// The list's leading formulas. Every tile tries them first, since a sample's slices may fit
  /// none even if the tiles do.
  u32 formulas_ = 0;
};

}  // namespace warppack::engine
