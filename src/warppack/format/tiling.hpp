// How an array is cut into tiles, and where a tile's elements lie in it.
#pragma once

#include "warppack/core/dtype.hpp"
#include "warppack/core/shape.hpp"

namespace warppack::format {

/// Elements that are consecutive both in a tile and in the array.
struct element_run {
  u64 first;  ///< Counted in the array.
  u32 count;
};

/// One tile, clipped to the array. Its elements are numbered in C order.
struct tile_box {
  u32 rank;
  u32 extents[max_rank];  ///< Slowest axis first.
  u32 elements;
  u64 origin;

  /// The axes again, fastest first, with those that continue each other in memory joined. Only the
  /// first can have an extent of 1.
  struct joined_axis {
    u32 extent;
    divider by_extent;  ///< The last axis's gives 0, as is right for all that lies in the box.
  };
  u32 joined_rank;
  joined_axis joined[max_rank];
  u64 strides[max_rank];  ///< Of the joined axes.

  /// The elements of the array that are skipped where a joined axis, not the first, steps on.
  WARPPACK_HOST_DEVICE u64 gap_before(u32 axis) const {
    return strides[axis] - joined[axis - 1].extent * strides[axis - 1];
  }

  /// The longest run that starts at the tile's element `element`.
  WARPPACK_HOST_DEVICE element_run run_at(u32 element) const {
    u32 outer = joined[0].extent == 1 ? element : joined[0].by_extent.divide(element);
    const u32 column = element - outer * joined[0].extent;
    u64 first = origin + column;
    WARPPACK_NO_UNROLL
    for (u32 axis = 1; axis < joined_rank; ++axis) {
      const u32 next = joined[axis].by_extent.divide(outer);
      first += (outer - next * joined[axis].extent) * strides[axis];
      outer = next;
    }
    return {first, joined[0].extent - column};
  }
};

/// The grid of tiles over an array, numbered in C order.
struct tiling {
  u32 rank;
  u64 extents[max_rank];
  u32 tile[max_rank];
  u64 elements;
  u32 tile_elements;  ///< Of a tile that no edge clips.
  u64 tile_count;
  /// The tiles along each axis, if there are under 2^31 in all. A block waits for `find`, and
  /// divisions would take most of that time.
  u32 along[max_rank];
  divider by_along[max_rank];
  bool linear;  ///< Tile i is the elements from i * tile_elements on, as in a flat array.

  /// Only for a linear tiling.
  WARPPACK_HOST_DEVICE element_run linear_run(u64 number) const {
    const u64 first = number * tile_elements;
    return {first, static_cast<u32>(lesser<u64>(tile_elements, elements - first))};
  }

  /// Fills `box` in place, since on a GPU it lives in shared memory. With `middle`, that is only
  /// the tile's middle, of at most those extents.
  WARPPACK_HOST_DEVICE void find(u64 number, tile_box& box, const u32* middle = nullptr) const {
    u32 count = 1;
    u64 origin = 0;
    u32 joined_rank = 0;
    u32 joined_extent = 1;
    u64 joined_stride = 1;
    const auto close_joined = [&] {
      box.joined[joined_rank] = {joined_extent, {}};
      box.strides[joined_rank++] = joined_stride;
    };
    u64 stride = 1;
    WARPPACK_NO_UNROLL
    for (u32 axis = rank; axis-- > 0; stride *= extents[axis]) {
      u64 start = (axis == 0 ? number : take_digit(number, axis)) * tile[axis];
      auto extent = static_cast<u32>(lesser<u64>(tile[axis], extents[axis] - start));
      if (middle != nullptr && extent > middle[axis]) {
        start += (extent - middle[axis]) / 2;
        extent = middle[axis];
      }
      box.extents[axis] = extent;
      count *= extent;
      origin += start * stride;
      if (joined_extent * joined_stride == stride) {
        joined_extent *= extent;
      } else if (extent > 1) {
        close_joined();
        joined_extent = extent;
        joined_stride = stride;
      }
    }
    close_joined();
    WARPPACK_NO_UNROLL
    for (u32 axis = 0; axis + 1 < joined_rank; ++axis)
      box.joined[axis].by_extent = divider::by(greater(box.joined[axis].extent, 2U));
    box.rank = rank;
    box.elements = count;
    box.origin = origin;
    box.joined_rank = joined_rank;
  }

  /// A tile's place along an axis. `number` is left counting along the slower ones.
  WARPPACK_HOST_DEVICE u64 take_digit(u64& number, u32 axis) const {
    const u64 whole = number;
    if (tile_count >> 31 != 0) {
      const u64 tiles = ceil_div<u64>(extents[axis], tile[axis]);
      number /= tiles;
      return whole - number * tiles;
    }
    if (along[axis] > 1) number = by_along[axis].divide(static_cast<u32>(number));
    return static_cast<u32>(whole) - static_cast<u32>(number) * along[axis];
  }
};

/// Throws a usage error if the shapes differ in rank or pass a limit, or a tile passes the array.
tiling make_tiling(dtype type, const shape& extents, const shape& tile);

inline constexpr u32 default_tile_bytes = 64 << 10;

/// A tile of up to `most_bytes`, and of more than half that if the array has it, near to a cube in
/// the three fastest axes.
shape default_tile(dtype type, const shape& extents, u32 most_bytes = default_tile_bytes);

}  // namespace warppack::format
