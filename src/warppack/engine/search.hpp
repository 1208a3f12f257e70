// Which pipeline a tile gets. Both engines run this code on integer sizes, so they choose alike.
//
// Given a list, a tile tries every pipeline. Under a preset it tries what its region was advised,
// which is mostly one. If that refuses it, or comes out far larger than the sample promised, it
// goes down the fallbacks until one does not.
//
// Very large tiles each have a preview instead: they try the list on their middle, and take its
// best.
#pragma once

#include "warppack/engine/samples.hpp"

namespace warppack::engine {

class search {
 public:
  /// `regions` is null if the frame does not choose by sample.
  WARPPACK_HOST_DEVICE search(const frame_plan& frame, u64 tile, u32 elements,
                              const region* regions, bool previews = false)
      : surcharges_(frame.sampling.surcharges),
        limit_(frame.raw_tile_bytes(elements) + frame.allowed_growth),
        best_size_(limit_),
        untried_((1U << frame.plan_count) - 2),
        formulas_(frame.formulas),
        previews_(previews) {
    if (regions == nullptr) return;
    const advice given = regions[tile >> frame.sampling.region_shift].advised;
    untried_ = given.trials;
    fallbacks_ = given.fallbacks;
    // Only a GPU's last attempt stays staged, and a formula ends a search soonest.
    early_trials_ = ~(1U << given.favourite);
    early_fallbacks_ = given.first_fallbacks;
    allowance_ = given.allowance;
  }

  /// For pipelines that would refuse the tile, before any is tried.
  WARPPACK_HOST_DEVICE void rule_out(u32 pipelines) {
    untried_ &= ~pipelines;
    fallbacks_ &= ~pipelines;
  }

  /// Whether `next()` is to be tried on the tile's middle.
  WARPPACK_HOST_DEVICE bool is_preview() const { return previews_; }

  /// The pipeline to try, or 0 when the search is over.
  WARPPACK_HOST_DEVICE u32 next() const {
    const u32 left = untried_ != 0 ? untried_ : fallbacks_;
    const u32 early = left & (untried_ != 0 ? early_trials_ : early_fallbacks_);
    return first_of(early != 0 ? early : left);
  }

  /// Takes the size that `next()` gave, or `refused`, and tells whether it is the best so far.
  WARPPACK_HOST_DEVICE bool record(u32 size) {
    const u32 tried = next();
    untried_ &= ~(1U << tried);
    fallbacks_ &= ~(1U << tried);
    if (previews_) {
      if (size < best_preview_size_) best_preview_ = tried;
      best_preview_size_ = lesser(size, best_preview_size_);
      previews_ = untried_ != 0;
      if (!previews_) untried_ = (1U << best_preview_) & ~1U;
      return false;
    }
    const u32 cost = size + size / 256 * surcharges_[tried];
    if (size >= limit_ || cost >= best_cost_) return false;
    if (contains(formulas_, tried)) untried_ = 0;
    if (contains(formulas_, tried) || size <= allowance_) fallbacks_ = 0;
    best_ = tried;
    best_size_ = size;
    best_cost_ = cost;
    return true;
  }

  WARPPACK_HOST_DEVICE u32 best() const { return best_; }
  WARPPACK_HOST_DEVICE u32 best_size() const { return best_size_; }

 private:
  const u8* surcharges_;
  u32 limit_;
  u32 best_ = 0;
  u32 best_size_;
  u32 best_cost_ = codecs::refused;
  u32 untried_;
  u32 formulas_;
  bool previews_;
  u32 best_preview_ = 0;
  u32 best_preview_size_ = codecs::refused;
  u32 fallbacks_ = 0;
  u32 early_trials_ = 0;
  u32 early_fallbacks_ = 0;
  u32 allowance_ = 0;
};

}  // namespace warppack::engine
