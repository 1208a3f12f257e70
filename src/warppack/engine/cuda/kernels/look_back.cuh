// Placing tiles in order within one launch, by decoupled look-back (Merrill and Garland).
//
// A tile publishes its size at once, and its end when it knows it. Blocks take tiles by ticket, so
// every tile that one waits for is already in a running block.
#pragma once

#include "warppack/simt/collectives.cuh"

namespace warppack::engine::cuda {

/// A progress word is a number of bytes above two bits that say what it is. It is all that passes
/// between blocks, so relaxed atomics suffice.
inline constexpr u64 holds_size = 1;
inline constexpr u64 holds_end = 2;

/// Where the tiles before `tile` end. A warp looks at several windows of 32 tiles at once, since
/// the nearest known end is often not in the first. Its lanes spin together: a warp that has
/// diverged over a sleep takes microseconds to rejoin.
WARPPACK_DEVICE u64 look_back(simt::warp warp, const u64* progress, u64 tile, u64 first_tile_at) {
  constexpr u32 windows = 4;
  u64 offset = 0;
  u32 pause =
      0;  // It grows, since a long spin takes its instructions from those that it waits for.
  for (u64 unseen = tile;;) {
    u64 words[windows];
    WARPPACK_UNROLL
    for (u32 window = 0; window < windows; ++window) {
      const u32 back = window * simt::warp_size + warp.lane();
      words[window] = back < unseen ? simt::atomic_load(&progress[unseen - 1 - back])
                                    : first_tile_at << 2 | holds_end;
    }
    WARPPACK_UNROLL
    for (const u64 word : words) {
      if (warp.ballot(word == 0) != 0) {
        simt::wait_a_moment(pause += 20);
        break;
      }
      const u32 ends = warp.ballot((word & holds_end) != 0);
      const bool beyond_nearest_end = (ends & simt::lower_lanes(warp)) != 0;
      offset += simt::wide_sum(warp, beyond_nearest_end ? 0 : word >> 2);
      if (ends != 0) return offset;
      unseen -= simt::warp_size;
    }
  }
}

/// One thread calls this.
WARPPACK_DEVICE void publish_size(u64* progress, u64 tile, u32 size) {
  simt::atomic_store(&progress[tile], u64{size} << 2 | holds_size);
}

/// Returns where `tile` begins, and publishes where it ends.
WARPPACK_DEVICE u64 place_tile(simt::warp warp, u64* progress, u64 tile, u32 size,
                               u64 first_tile_at) {
  const u64 begin = look_back(warp, progress, tile, first_tile_at);
  if (warp.lane() == 0) simt::atomic_store(&progress[tile], (begin + size) << 2 | holds_end);
  return begin;
}

}  // namespace warppack::engine::cuda
