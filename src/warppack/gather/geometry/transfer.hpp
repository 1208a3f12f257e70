// A copy between two boxes of three axes, with padding. All gathers and scatters come down to
// these.
#pragma once

#include "warppack/gather/padding.hpp"

namespace warppack::windowing {

/// One axis of a transfer. Of the `extent` positions written, `count` from `before` on have a
/// source.
struct reach {
  u32 extent;
  u32 before;
  u32 count;

  WARPPACK_HOST_DEVICE bool has(u32 position) const { return position - before < count; }
  /// `count` must not be zero.
  WARPPACK_HOST_DEVICE u32 nearest(u32 position) const {
    return lesser(greater(position, before) - before, count - 1);
  }
};

struct position {
  u32 x, y, z;
};

/// Where a box lies in a buffer, in elements.
struct placement {
  u64 first;
  u64 row_pitch;
  u64 slab_pitch;

  WARPPACK_HOST_DEVICE u64 offset_of(position at) const {
    return at.x + at.y * row_pitch + at.z * slab_pitch;
  }
  WARPPACK_HOST_DEVICE placement moved_by(u64 x, u64 y, u64 z) const {
    return {first + x + y * row_pitch + z * slab_pitch, row_pitch, slab_pitch};
  }
};

struct transfer {
  placement from;
  placement to;
  reach x, y, z;

  WARPPACK_HOST_DEVICE u32 elements() const { return x.extent * y.extent * z.extent; }
  WARPPACK_HOST_DEVICE bool is_padded() const { return x.count * y.count * z.count != elements(); }
  WARPPACK_HOST_DEVICE bool has(position at) const {
    return x.has(at.x) && y.has(at.y) && z.has(at.z);
  }
  WARPPACK_HOST_DEVICE position nearest(position at) const {
    return {x.nearest(at.x), y.nearest(at.y), z.nearest(at.z)};
  }

  /// The way back, without the padding.
  WARPPACK_HOST_DEVICE transfer reversed() const {
    return {to.moved_by(x.before, y.before, z.before),
            from,
            {x.count, 0, x.count},
            {y.count, 0, y.count},
            {z.count, 0, z.count}};
  }
};

/// Positions along one axis.
struct interval {
  coordinate begin;
  coordinate end;

  /// An origin beyond an array of `extent` reads the same as one that just misses it. Moving it
  /// there keeps all later sums from overflowing.
  WARPPACK_HOST_DEVICE static interval of_window(coordinate origin, u64 size, u64 extent) {
    const auto length = static_cast<coordinate>(size);
    origin = lesser(greater(origin, -length), static_cast<coordinate>(extent));
    return {origin, origin + length};
  }

  WARPPACK_HOST_DEVICE static interval of(u64 begin, u64 size) {
    return {static_cast<coordinate>(begin), static_cast<coordinate>(begin + size)};
  }

  WARPPACK_HOST_DEVICE bool meets(interval other) const {
    return greater(begin, other.begin) < lesser(end, other.end);
  }
  WARPPACK_HOST_DEVICE coordinate nearest(coordinate to) const {
    return greater(lesser(to, end - 1), begin);
  }
};

/// Along one axis, what a window takes from a part of an array. A part at an end of the array also
/// answers for the padding beyond it, so the parts that a window touches fill it exactly once.
struct share {
  u64 in_window;
  u64 in_part;
  reach taken;

  WARPPACK_HOST_DEVICE share(interval window, interval part, u64 array_extent, padding pad) {
    const bool is_last = part.end == static_cast<coordinate>(array_extent);
    const coordinate begin = part.begin == 0 ? window.begin : greater(window.begin, part.begin);
    const coordinate end = is_last ? window.end : lesser(window.end, part.end);
    const coordinate first = part.nearest(window.begin);
    const auto count = static_cast<u32>(part.nearest(window.end - 1) - first + 1);
    const bool meets = window.meets(part);
    in_window = begin - window.begin;
    in_part = first - part.begin;
    taken = {static_cast<u32>(end - begin), meets ? static_cast<u32>(first - begin) : 0,
             meets || pad.repeats_edge ? count : 0};
  }
};

WARPPACK_HOST_DEVICE transfer make_transfer(placement part, placement window, const share& x,
                                            const share& y, const share& z) {
  return {part.moved_by(x.in_part, y.in_part, z.in_part),
          window.moved_by(x.in_window, y.in_window, z.in_window), x.taken, y.taken, z.taken};
}

}  // namespace warppack::windowing
