// A group of a size that is known at compile time, in a block of any shape.
#pragma once

#include "warppack/simt/machine.cuh"

namespace warppack::simt {

/// `Warps` consecutive warps, with the calls of a `block`. A block has `Teams` of them side by
/// side. Unless one warp or the whole block, team n meets at named barrier n + 1.
template <u32 Warps, u32 Teams, bool IsWholeBlock>
struct team {
  static constexpr u32 warps = Warps;

  u32 number;
  u32 rank;

  WARPPACK_DEVICE u32 thread() const { return rank; }
  WARPPACK_DEVICE static constexpr u32 size() { return Warps * warp_size; }
  WARPPACK_DEVICE warp own_warp() const { return {rank % warp_size}; }

  // A barrier's number must be a constant, or the kernel would reserve all sixteen, and few of its
  // blocks would fit a multiprocessor. So these count up to the team's.

  template <u32 Tried = 0>
  WARPPACK_DEVICE void sync() const {
    if constexpr (Warps == 1) {
      own_warp().sync();
    } else if constexpr (IsWholeBlock) {
      block{}.sync();
    } else {
      if constexpr (Tried + 1 < Teams) {
        if (number != Tried) return sync<Tried + 1>();
      }
      named_barrier<Tried + 1, size()>();
    }
  }

  template <u32 Tried = 0>
  WARPPACK_DEVICE bool all(bool vote) const {
    if constexpr (Warps == 1) {
      sync();
      return own_warp().ballot(!vote) == 0;
    } else if constexpr (IsWholeBlock) {
      return block{}.all(vote);
    } else {
      if constexpr (Tried + 1 < Teams) {
        if (number != Tried) return all<Tried + 1>(vote);
      }
      return named_barrier_all<Tried + 1, size()>(vote);
    }
  }
};

}  // namespace warppack::simt
