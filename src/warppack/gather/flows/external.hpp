// The memory outside a kernel that a data flow reads or writes. Sizes and pitches count pixels, and
// x is the fastest axis.
#pragma once

#include "warppack/simt/surface_layout.hpp"

namespace warppack::cuda {

/// Whether a flow accesses linear device memory (`raw`) or a CUDA surface.
enum class buffer_kind : u8 { raw, surface };

/// The layout of a buffer with one to three dimensions, in pixels. A pitch of 0 means no gaps.
struct pitched_geometry {
  u64 width = 0;        ///< The extent along x, the fastest axis.
  u64 height = 1;       ///< The extent along y.
  u64 line_pitch = 0;   ///< The distance between the starts of two rows.
  u64 depth = 1;        ///< The extent along z.
  u64 slice_pitch = 0;  ///< The distance between the starts of two slices.

  /// @cond INTERNAL
  WARPPACK_HOST_DEVICE u64 line_step() const { return line_pitch != 0 ? line_pitch : width; }
  WARPPACK_HOST_DEVICE u64 slice_step() const {
    return slice_pitch != 0 ? slice_pitch : line_step() * height;
  }

  /// It has pixels, no two of them coincide, and no offset nears 2^64.
  WARPPACK_HOST_DEVICE bool is_sound() const {
    if (width == 0 || height == 0 || depth == 0 || line_step() < width) return false;
    if (!is_small(line_step(), height) || !is_small(slice_step(), depth)) return false;
    return slice_step() >= line_step() * (height - 1) + width;
  }
  /// @endcond

 private:
  WARPPACK_HOST_DEVICE static bool is_small(u64 step, u64 count) {
    return bit_length(step) + bit_length(count) <= 56;
  }
};

/// One plane of a `planar_geometry`, in pixels.
struct plane {
  u64 offset = 0;      ///< The distance from the buffer's base.
  u64 width = 0;       ///< The extent along x.
  u64 height = 1;      ///< The extent along y.
  u64 line_pitch = 0;  ///< The distance between the starts of two rows, or 0 for no gaps.

  /// @cond INTERNAL
  WARPPACK_HOST_DEVICE pitched_geometry geometry() const { return {width, height, line_pitch}; }
  /// @endcond
};

/// The layout of planes with their own sizes, as in a YUV image. A tile's z is the index of its
/// first plane.
struct planar_geometry {
  static constexpr u32 max_planes = 6;  ///< The maximum number of planes.

  u32 count = 0;                  ///< The number of planes.
  plane planes[max_planes] = {};  ///< The planes.

  /// @cond INTERNAL
  WARPPACK_HOST_DEVICE bool is_sound() const {
    bool sound = count != 0 && count <= max_planes;
    for (u32 i = 0; sound && i < count; ++i) {
      sound = planes[i].geometry().is_sound() && bit_length(planes[i].offset) <= 56;
    }
    return sound;
  }

  WARPPACK_HOST_DEVICE bool has_one_pitch() const {
    bool same = true;
    for (u32 i = 1; i < count; ++i) {
      same &= planes[i].geometry().line_step() == planes[0].geometry().line_step();
    }
    return same;
  }
  /// @endcond
};

/// A CUDA surface object and its dimensions. Get one from `describe_surface`.
struct surface {
  /// @cond INTERNAL
  u64 object = 0;
  simt::surface_layout arranged = simt::surface_layout::image;
  u32 pixel_bytes = 0;
  u32 width = 0;
  u32 height = 1;
  u32 depth = 1;  ///< Or the number of layers.
  /// @endcond
};

/// Queries `object`, which is a `cudaSurfaceObject_t`. Throws a usage error if it is invalid or is
/// a cube map.
surface describe_surface(u64 object);

/// Returns whether kernels on the current GPU can read and write at `address`.
bool gpu_reaches(const void* address);

}  // namespace warppack::cuda
