// A tile of a flow's usual size that lies wholly inside a pitched buffer. Nearly all tiles are
// such, and a thread has only a few vectors of each, so working out its geometry in every trigger
// would cost more than moving it. The host does that once instead.
#pragma once

#include "warppack/gather/flows/external.hpp"
#include "warppack/gather/geometry/transfer.hpp"

namespace warppack::cuda::detail {

class usual_tile {
 public:
  static constexpr u32 cache_line = 128;

  /// One that fits nowhere, for a surface or planes.
  usual_tile() = default;

  WARPPACK_HOST_DEVICE usual_tile(windowing::position size, u32 pixel_bytes,
                                  const pitched_geometry& whole)
      : line_bytes_(whole.line_step() * pixel_bytes),
        slice_bytes_(whole.slice_step() * pixel_bytes) {
    const u32 row_bytes = size.x * pixel_bytes;
    const u32 slab_bytes = row_bytes * size.y;
    bytes_ = slab_bytes * size.z;
    const u64 span = row_bytes + start_of_row(size.y - 1, size.z - 1);
    if (bytes_ > max_bytes || span >> 32 != 0) return;

    const auto origins_along = [](u64 extent, u32 own) {
      return extent < own ? 0 : extent - own + 1;
    };
    origins_[0] = origins_along(whole.width, size.x);
    origins_[1] = origins_along(whole.height, size.y);
    origins_[2] = origins_along(whole.depth, size.z);
    // A pitch that the tile never steps by must not count against its alignment.
    const u32 row_pitch = size.y > 1 ? static_cast<u32>(line_bytes_) : row_bytes;
    const u32 slab_pitch = size.z > 1 ? static_cast<u32>(slice_bytes_) : size.y * row_pitch;
    rows_ = {~0U / row_bytes + 1, row_pitch - row_bytes};
    slabs_ = {~0U / slab_bytes + 1, slab_pitch - size.y * row_pitch};
    low_bits_ = row_bytes | row_pitch | slab_pitch;
    bytes_to_prefetch_ = row_bytes >= 4 * cache_line ? bytes_ : 0;
  }

  WARPPACK_HOST_DEVICE bool fits_at(coordinate x, coordinate y, coordinate z) const {
    return static_cast<u64>(x) < origins_[0] && static_cast<u64>(y) < origins_[1] &&
           static_cast<u64>(z) < origins_[2];
  }

  /// Of the buffer, in bytes from its base.
  WARPPACK_HOST_DEVICE u64 start_of_row(u64 y, u64 z) const {
    return y * line_bytes_ + z * slice_bytes_;
  }

  WARPPACK_HOST_DEVICE u32 bytes() const { return bytes_; }

  /// All or none. Warps share a row's cache lines, which memory serves sooner whole than in their
  /// parts; but too much of a short row's lines would lie outside it.
  WARPPACK_HOST_DEVICE u32 bytes_to_prefetch() const { return bytes_to_prefetch_; }

  /// Has every low bit of a row's length, and of any row's distance from the first.
  WARPPACK_HOST_DEVICE u32 low_bits() const { return low_bits_; }

  /// How far the tile's byte `dense` lies from its first in the buffer: 204 for byte 20 of rows of
  /// 8 at a pitch of 100. Both `dense` and a row's length must be multiples of 4.
  WARPPACK_HOST_DEVICE u32 offset_of(u32 dense) const {
    return dense + rows_.gaps_before(dense) + slabs_.gaps_before(dense);
  }

 private:
  /// Up to here a rounded reciprocal divides multiples of 4 exactly, with no shift or correction.
  static constexpr u32 max_bytes = 128 << 10;

  /// Equal runs of bytes, with a gap after each.
  struct runs {
    u32 reciprocal = 0;  ///< 2^32 over their length, rounded up.
    u32 gap = 0;         ///< Modulo 2^32: a slab may start within the gap of the row before.

    WARPPACK_HOST_DEVICE u32 gaps_before(u32 dense) const {
      return multiply_high(dense, reciprocal) * gap;
    }
  };

  u64 origins_[3] = {};  ///< How many along each axis leave the tile inside.
  u64 line_bytes_ = 0;
  u64 slice_bytes_ = 0;
  u32 bytes_ = 0;
  u32 bytes_to_prefetch_ = 0;
  u32 low_bits_ = 0;
  runs rows_;
  runs slabs_;
};

}  // namespace warppack::cuda::detail
