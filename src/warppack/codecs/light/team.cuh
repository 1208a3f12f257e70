// A block as the team of a tile.
#pragma once

#include "warppack/codecs/light/crew.cuh"

namespace warppack::codecs::light {

/// All threads must make each call that meets together.
class block_team {
 public:
  using crew_type = warp_crew<false>;

  /// `scratch` has `buffer_bytes` for each of `max_warps`, and for encoding then
  /// `team_board_bytes`.
  WARPPACK_DEVICE block_team(std::byte* scratch, u32 buffer_bytes)
      : scratch_(scratch), buffer_bytes_(buffer_bytes), index_(simt::warp_index(block_)) {}

  WARPPACK_DEVICE crew_type crew() const { return {{}, scratch_ + index_ * buffer_bytes_}; }
  WARPPACK_DEVICE u32 crew_index() const { return index_; }
  WARPPACK_DEVICE u32 crews() const { return simt::warp_count(block_); }
  WARPPACK_DEVICE u32 thread() const { return block_.thread(); }
  WARPPACK_DEVICE u32 threads() const { return block_.size(); }

  // These four meet.

  WARPPACK_DEVICE void sync() const { block_.sync(); }
  WARPPACK_DEVICE bool all(bool vote) const { return block_.all(vote); }

  /// Combines a value from each crew.
  template <class T, class Combine>
  WARPPACK_DEVICE T fold(T value, Combine&& combine) {
    const u64* const posted = post(value);
    value = static_cast<T>(posted[0]);
    WARPPACK_NO_UNROLL
    for (u32 other = 1; other < crews(); ++other)
      value = combine(value, static_cast<T>(posted[other]));
    return value;
  }

  /// Returns `total` plus the sizes of the lower crews, and adds all sizes to it. A size is two
  /// numbers below 2^13, in its halves.
  WARPPACK_DEVICE u64 place(u64 size, u64& total) {
    static_assert(max_warps <= 8, "both sums share a word");
    const simt::warp warp;
    const u64* const posted = post(static_cast<u32>(size >> 16 | size));
    const auto own = static_cast<u32>(warp.lane() < crews() ? posted[warp.lane()] : 0);
    const auto spread = [](u32 sums) { return u64{sums >> 16} << 32 | (sums & 0xffff); };
    const u64 start = total + spread(warp.sum(warp.lane() < index_ ? own : 0));
    total += spread(warp.sum(own));
    return start;
  }

  // Words that threads change side by side.

  WARPPACK_DEVICE static u32 peek(const std::byte* word) {
    return simt::racing_load(reinterpret_cast<const u32*>(word));
  }
  /// Sets a word that is zero, and returns what it found.
  WARPPACK_DEVICE static u32 claim(std::byte* word, u32 value) {
    return simt::atomic_claim(reinterpret_cast<u32*>(word), value);
  }
  WARPPACK_DEVICE static u32 count_up(std::byte* word) {
    return simt::atomic_count_up(reinterpret_cast<u32*>(word));
  }

 private:
  /// Two boards take turns, so that one barrier is enough: a board is written again only after the
  /// barrier of the other.
  WARPPACK_DEVICE const u64* post(u64 value) {
    board_ ^= max_warps;
    u64* const board = reinterpret_cast<u64*>(scratch_ + max_warps * buffer_bytes_) + board_;
    if (simt::warp{}.lane() == 0) board[index_] = value;
    block_.sync();
    return board;
  }

  simt::block block_;
  std::byte* scratch_;
  u32 buffer_bytes_;
  u32 index_;
  u32 board_ = 0;
};

}  // namespace warppack::codecs::light
