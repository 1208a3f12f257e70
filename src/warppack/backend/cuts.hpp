// Copying what a selection takes from decoded tiles to its result.
#pragma once

#include "warppack/core/integer.hpp"
#include "warppack/core/shape.hpp"

namespace warppack::steps {

/// What one thread moves best.
struct alignas(16) sixteen_bytes {
  u64 low;
  u64 high;
};

/// One of a list of indices along an axis, and its place in that list.
struct pick {
  u64 index;
  u64 position;
};

/// A box of elements in one tile, each a step from the next. Offsets count elements, modulo 2^64.
struct cut {
  u64 first_item;  ///< The elements of all earlier cuts.
  u64 from;
  u64 to;
  u32 first_pick;
  u32 repeated_axes;  ///< A bit for each along which it repeats one element.
  u32 counts[max_rank];
};

/// An item is an element of a cut.
struct copy_cuts {
  const cut* cuts;
  u32 cut_count;
  const pick* picks;
  u32 listed_axis;  ///< Along it the cuts follow `picks`. It is `rank` if there is none.
  u32 rank;
  u32 width;
  u64 from_steps[max_rank];
  u64 to_steps[max_rank];
  const std::byte* tiles;
  std::byte* result;

  /// An item and those that follow it evenly along the last axis.
  struct row {
    u64 from;
    u64 to;
    u64 from_step = 0;
    u64 to_step = 0;
    u32 count = 1;
  };

  WARPPACK_HOST_DEVICE row row_at(u64 item) const {
    u32 low = 0;
    for (u32 high = cut_count; high - low > 1;) {
      const u32 middle = low + (high - low) / 2;
      (cuts[middle].first_item <= item ? low : high) = middle;
    }
    const cut& own = cuts[low];
    row found{own.from, own.to};
    u64 rest = item - own.first_item;
    for (u32 axis = rank; axis-- > 0; rest /= own.counts[axis]) {
      const auto place = static_cast<u32>(rest % own.counts[axis]);
      const u64 from_step = (own.repeated_axes >> axis & 1) != 0 ? 0 : from_steps[axis];
      const pick at = axis == listed_axis ? picks[own.first_pick + place] : pick{place, place};
      found.from += at.index * from_step;
      found.to += at.position * to_steps[axis];
      if (axis + 1 == rank && axis != listed_axis) {
        found = {found.from, found.to, from_step, to_steps[axis], own.counts[axis] - place};
      }
    }
    return found;
  }

  WARPPACK_HOST_DEVICE void move(u64 from, u64 to) const {
    switch (width) {
      case 1: return move_as<u8>(from, to);
      case 2: return move_as<u16>(from, to);
      case 4: return move_as<u32>(from, to);
      case 8: return move_as<u64>(from, to);
      default: return move_as<sixteen_bytes>(from, to);
    }
  }

  template <class T>
  WARPPACK_HOST_DEVICE void move_as(u64 from, u64 to) const {
    reinterpret_cast<T*>(result)[to] = reinterpret_cast<const T*>(tiles)[from];
  }

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    const row own = row_at(item);
    move(own.from, own.to);
    return 0;
  }
};

}  // namespace warppack::steps
