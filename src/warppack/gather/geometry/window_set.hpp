// Windows and tiles as both back ends see them. Axes are fastest first here, and at least three.
#pragma once

#include "warppack/codecs/field/words.hpp"
#include "warppack/format/tiling.hpp"
#include "warppack/gather/geometry/transfer.hpp"

namespace warppack::windowing {

/// A box of the array whose elements lie densely somewhere: a decoded tile, or all of a plain
/// array.
struct array_part {
  u64 start[max_rank];
  u64 extents[max_rank];
};

struct window_set {
  const coordinate* origins;
  u64 count;
  u64 elements;  ///< Of one window.
  u32 rank;
  u32 array_rank;
  u32 listed_axes;  ///< `origins` has so many of the slowest axes; the others are at `start`.
  u32 element_bytes;
  padding pad;
  u64 start[max_rank];
  u64 extents[max_rank];
  array_part array;

  WARPPACK_HOST_DEVICE interval along(u64 window, u32 axis) const {
    const u32 from_slowest = array_rank - 1 - axis;
    if (from_slowest >= listed_axes) return interval::of(start[axis], extents[axis]);
    return interval::of_window(origins[window * listed_axes + from_slowest], extents[axis],
                               array.extents[axis]);
  }

  WARPPACK_HOST_DEVICE share share_of(u64 window, const array_part& part, u32 axis) const {
    return {along(window, axis), interval::of(part.start[axis], part.extents[axis]),
            array.extents[axis], pad};
  }

  /// Calls `visit` with the transfers from `part` to the batch that make up a window's share of it:
  /// one, unless the array has more than three axes.
  template <class Visit>
  WARPPACK_VISITOR void for_each_transfer(u64 window, const array_part& part, Visit&& visit) const {
    WARPPACK_NO_UNROLL
    for (u32 number = 0, total = 1; number < total; ++number) {
      // Made anew each time, since keeping it through `visit` would take a third of the registers.
      transfer own = make_transfer({0, part.extents[0], part.extents[0] * part.extents[1]},
                                   {window * elements, extents[0], extents[0] * extents[1]},
                                   share_of(window, part, 0), share_of(window, part, 1),
                                   share_of(window, part, 2));
      u64 from_pitch = own.from.slab_pitch;
      u64 to_pitch = own.to.slab_pitch;
      total = 1;
      WARPPACK_NO_UNROLL
      for (u32 axis = 3; axis < rank; ++axis) {
        const share outer = share_of(window, part, axis);
        const u32 index = number / total % outer.taken.extent;
        total *= outer.taken.extent;
        from_pitch *= part.extents[axis - 1];
        to_pitch *= extents[axis - 1];
        own.to.first += (outer.in_window + index) * to_pitch;
        if (pad.repeats_edge || outer.taken.has(index)) {
          own.from.first += (outer.in_part + outer.taken.nearest(index)) * from_pitch;
        } else {
          own.x.count = 0;
        }
      }
      visit(own);
    }
  }
};

/// A frame's tiles, of which there are under 2^31.
struct tile_grid {
  u32 tile[max_rank];
  u32 along[max_rank];

  struct span {
    u64 start;
    u32 extent;
  };

  /// Takes an axis's digit from a tile's `number`. Call it for each axis in turn.
  WARPPACK_HOST_DEVICE span take_axis(u32 axis, u64 array_extent, u32& number) const {
    const u64 start = u64{number % along[axis]} * tile[axis];
    number /= along[axis];
    return {start, static_cast<u32>(lesser<u64>(tile[axis], array_extent - start))};
  }

  WARPPACK_HOST_DEVICE void find(const format::tiling& tiling, u32 number, array_part& part) const {
    WARPPACK_NO_UNROLL
    for (u32 axis = 0; axis < greater(tiling.rank, 3U); ++axis) {
      const span own =
          take_axis(axis, axis < tiling.rank ? tiling.extents[tiling.rank - 1 - axis] : 1, number);
      part.start[axis] = own.start;
      part.extents[axis] = own.extent;
    }
  }

  /// Describes a tile to a coder as lying densely at `origin`.
  WARPPACK_HOST_DEVICE void describe(const format::tiling& tiling, u32 number, u64 origin,
                                     format::tile_box& box) const {
    u32 elements = 1;
    WARPPACK_NO_UNROLL
    for (u32 axis = 0; axis < tiling.rank; ++axis) {
      const u32 slowest_first = tiling.rank - 1 - axis;
      elements *= box.extents[slowest_first] =
          take_axis(axis, tiling.extents[slowest_first], number).extent;
    }
    box.rank = tiling.rank;
    box.elements = elements;
    box.origin = origin;
    box.joined_rank = 1;
    box.joined[0] = {elements, {}};
    box.strides[0] = 1;
  }

  WARPPACK_HOST_DEVICE void locate(const format::tiling& tiling, u32 number, u64 origin,
                                   array_part& part, format::tile_box& box) const {
    find(tiling, number, part);
    describe(tiling, number, origin, box);
  }
};

/// A *touch* is a window and one of the tiles that it might meet, so that they can be counted
/// without reading any origin.
struct touch_table {
  tile_grid grid;
  u32 most_along[max_rank];
  u32 per_window;
  u32 count;

  static constexpr u32 no_tile = ~0U;
  /// The first touch of a window that is all a constant's padding.
  static constexpr u32 outside = ~1U;

  WARPPACK_HOST_DEVICE u32 window_of(u32 touch) const { return touch / per_window; }

  /// Along one axis, the place of a window's tile number `digit`, or `no_tile` or `outside`.
  WARPPACK_HOST_DEVICE u32 index_along(const window_set& set, interval window, u32 axis,
                                       u32 digit) const {
    const interval array = interval::of(0, set.array.extents[axis]);
    if (!set.pad.repeats_edge && !window.meets(array)) return outside;
    const coordinate index = array.nearest(window.begin) / grid.tile[axis] + digit;
    return index * grid.tile[axis] > array.nearest(window.end - 1) ? no_tile
                                                                   : static_cast<u32>(index);
  }

  WARPPACK_HOST_DEVICE u32 tile_of(const window_set& set, u32 touch) const {
    if (set.elements == 0) return no_tile;
    const u32 window = window_of(touch);
    const u32 choice = touch - window * per_window;
    u32 number = 0;
    WARPPACK_NO_UNROLL
    for (u32 axis = 0, rest = choice, pitch = 1; axis < set.rank; pitch *= grid.along[axis++]) {
      const u32 index = index_along(set, set.along(window, axis), axis, rest % most_along[axis]);
      if (index >= outside) return index == outside && choice == 0 ? outside : no_tile;
      rest /= most_along[axis];
      number += index * pitch;
    }
    return number;
  }
};

}  // namespace warppack::windowing
