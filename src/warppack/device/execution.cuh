// Who calls a codec: one warp, or a whole block.
#pragma once

#include "warppack/device/needs.hpp"
#include "warppack/simt/machine.cuh"

namespace warppack::device {

/// Makes all 32 lanes of one warp call the codec. The block may have any shape.
struct warp {
  /// @cond INTERNAL
  static constexpr bool is_block = false;
  static constexpr u32 warps = 1;
  static constexpr bool is_complete = true;

  WARPPACK_DEVICE static u32 thread() { return simt::lane_in_any_block(); }
  WARPPACK_DEVICE static bool is_calling() { return true; }
  /// @endcond
};

/// Makes every thread of a block with these dimensions call the codec. The block has 32 to 1,024
/// threads.
template <u32 X, u32 Y = 1, u32 Z = 1>
struct block {
  static_assert(u64{X} * Y * Z >= simt::warp_size, "warppack: a block needs at least 32 threads");
  static_assert(u64{X} * Y * Z <= max_block_threads && Z <= max_block_depth,
                "warppack: a block has at most 1024 threads, and at most 64 along z");

  /// @cond INTERNAL
  static constexpr bool is_block = true;
  static constexpr u32 warps = greater(X * Y * Z / simt::warp_size, 1U);
  static constexpr bool is_complete = X * Y * Z % simt::warp_size == 0;

  WARPPACK_DEVICE static u32 thread() {
    const simt::triple own = simt::thread_coordinates();
    return own.x + (Y == 1 ? 0 : X * own.y) + (Z == 1 ? 0 : X * Y * own.z);
  }
  WARPPACK_DEVICE static bool is_calling() {
    const simt::triple actual = simt::block_dimensions();
    return actual.x == X && actual.y == Y && actual.z == Z;
  }
  /// @endcond
};

/// Makes every thread of a block of any shape with `Warps` whole warps call the codec. If
/// `Complete` is false, the block may have more threads after those warps.
template <u32 Warps, bool Complete = true>
struct block_warps {
  static_assert(Warps >= 1 && Warps <= max_block_threads / simt::warp_size,
                "warppack: a block has 1 to 32 warps");

  /// @cond INTERNAL
  static constexpr bool is_block = true;
  static constexpr u32 warps = greater(Warps, 1U);
  static constexpr bool is_complete = Complete;

  WARPPACK_DEVICE static u32 thread() {
    const simt::triple own = simt::thread_coordinates();
    const simt::triple actual = simt::block_dimensions();
    return own.x + actual.x * (own.y + actual.y * own.z);
  }
  WARPPACK_DEVICE static bool is_calling() {
    const simt::triple actual = simt::block_dimensions();
    const u32 threads = actual.x * actual.y * actual.z;
    return Complete ? threads == Warps * simt::warp_size : threads >= Warps * simt::warp_size;
  }
  /// @endcond
};

/// @cond INTERNAL
template <class T>
concept execution = requires { T::is_block, T::warps, T::is_complete, T::thread(); };
/// @endcond

}  // namespace warppack::device
