// Zstd's three recent offsets, which a sequence may name instead of its own.
//
// A thread cannot know those before its first sequence, so it works with stand-ins for them. What
// it ends with then describes what its sequences do to any three. Such descriptions compose, and a
// scan gives each thread its true three.
#pragma once

#include "warppack/simt/collectives.cuh"

namespace warppack::batch::zstd {

/// Each is an offset, or stands for one of three earlier ones, less some number.
class recent_offsets {
 public:
  recent_offsets() = default;

  WARPPACK_DEVICE static recent_offsets at_frame_start() { return {1, 4, 8}; }
  WARPPACK_DEVICE static recent_offsets stand_ins() {
    return {stand_in(0), stand_in(1), stand_in(2)};
  }

  /// Returns the offset that a sequence's `value` means, and makes that the most recent.
  WARPPACK_DEVICE u32 use(u32 value, bool has_literals) {
    const u32 named = value > 3 ? 4 : value - (has_literals ? 1 : 0);
    u32 offset = named == 0 ? first_ : named == 1 ? second_ : named == 2 ? third_ : first_ - 1;
    // No chunk is that long, so it is refused all the same.
    if (named == 4) offset = lesser(value - 3, bias / 2);
    if (named >= 2) third_ = second_;
    if (named >= 1) second_ = first_;
    first_ = offset;
    return offset;
  }

  /// Replaces a stand-in for one of these.
  WARPPACK_DEVICE u32 resolve(u32 offset) const {
    const u32 slot = offset >> slot_shift;
    const u32 meant = slot == 1 ? first_ : slot == 2 ? second_ : third_;
    return slot == 0 ? offset : meant + offset % (1 << slot_shift) - bias;
  }

  WARPPACK_DEVICE recent_offsets then(const recent_offsets& later) const {
    return {resolve(later.first_), resolve(later.second_), resolve(later.third_)};
  }

  WARPPACK_DEVICE recent_offsets of_lane(simt::warp warp, u32 lane) const {
    return {warp.shuffle(first_, lane), warp.shuffle(second_, lane), warp.shuffle(third_, lane)};
  }

  /// These, after those of all lower lanes. Most data has no stand-ins left after a step or two.
  WARPPACK_DEVICE recent_offsets scan(simt::warp warp) const {
    recent_offsets sum = *this;
    WARPPACK_NO_UNROLL
    for (u32 distance = 1; distance < simt::warp_size; distance *= 2) {
      const bool has_lower = warp.lane() >= distance;
      if (warp.ballot(has_lower && sum.has_stand_ins()) == 0) break;
      const recent_offsets lower = sum.of_lane(warp, warp.lane() - distance);
      if (has_lower) sum = lower.then(sum);
    }
    return sum;
  }

 private:
  static constexpr u32 slot_shift = 30;
  /// Lets a stand-in be counted down.
  static constexpr u32 bias = 1 << (slot_shift - 1);

  WARPPACK_DEVICE recent_offsets(u32 first, u32 second, u32 third)
      : first_(first), second_(second), third_(third) {}

  WARPPACK_DEVICE static constexpr u32 stand_in(u32 slot) {
    return (slot + 1) << slot_shift | bias;
  }
  WARPPACK_DEVICE bool has_stand_ins() const {
    return (first_ | second_ | third_) >> slot_shift != 0;
  }

  u32 first_;
  u32 second_;
  u32 third_;
};

}  // namespace warppack::batch::zstd
