// A tile's section, and how encoders choose its orders: each combination is tried on a sample, and
// costs the sum of its residuals' lengths in bits.
#pragma once

#include "warppack/codecs/field/grid.hpp"
#include "warppack/codecs/field/words.hpp"
#include "warppack/codecs/statistics/samples.hpp"

namespace warppack::codecs::lorenzo {

inline constexpr u32 section_bytes = 12;
inline constexpr u32 combinations = 27;

struct model {
  u64 anchor;  ///< The first element, which is taken off all.
  u32 orders;  ///< x + 3 y + 9 z.

  WARPPACK_HOST_DEVICE u32 along_x() const { return orders % 3; }
  WARPPACK_HOST_DEVICE u32 along_y() const { return orders / 3 % 3; }
  WARPPACK_HOST_DEVICE u32 along_z() const { return orders / 9; }
};

inline constexpr u32 sample_size = 256;

/// The lowest of these is the choice: of equal costs, the lowest orders.
WARPPACK_HOST_DEVICE u32 ranked(u32 cost, u32 orders) { return cost << 5 | orders; }
WARPPACK_HOST_DEVICE u32 orders_of(u32 rank) { return rank & 31; }

template <class Word>
WARPPACK_HOST_DEVICE u32 cost_of(Word residual) {
  return bit_length(field::as_long_as_folded(residual));
}

/// The residuals of each order along x, at element `i` of `at(i)`.
template <class Word, class At>
WARPPACK_VISITOR void residuals_along_x(At at, u32 i, Word anchor, Word* residuals) {
  const Word own = at(i);
  const Word before = at(greater(i, 1U) - 1);
  residuals[0] = static_cast<Word>(own - anchor);
  residuals[1] = static_cast<Word>(own - before);
  residuals[2] = static_cast<Word>(residuals[1] - before + at(greater(i, 2U) - 2));
}

/// From `Count` residuals at a `position` along an axis, as many at the one before and as many at
/// the one before that, makes those of each order along it.
template <u32 Count, class Word>
WARPPACK_HOST_DEVICE void add_axis(u32 position, Word* residuals) {
  WARPPACK_UNROLL
  for (u32 i = 0; i < Count; ++i) {
    Word& first = residuals[Count + i];
    Word& second = residuals[2 * Count + i];
    const auto slope_before = static_cast<Word>(position >= 2 ? first - second : 0);
    first = static_cast<Word>(residuals[i] - (position >= 1 ? first : 0));
    second = static_cast<Word>(first - slope_before);
  }
}

/// How many combinations can differ in a box. The others would tie with lower ones.
WARPPACK_HOST_DEVICE u32 combinations_in(field::grid box) {
  return box.z > 1 ? combinations : combinations / 3;
}

/// Calls `visit(orders, residual at element i)` for those. It goes plane by plane, since all
/// residuals at once would not fit a thread's registers.
template <class Word, class Visit>
WARPPACK_VISITOR void for_each_residual(const Word* values, field::grid box, u32 i, Visit&& visit) {
  constexpr u32 in_plane = combinations / 3;
  const u32 row = i / box.x;
  const u32 z = row / box.y;
  const u32 y = row - z * box.y;
  Word kept[in_plane];
  WARPPACK_UNROLL
  for (u32 planes = 0; planes < 3; ++planes) {
    if (planes * in_plane == combinations_in(box)) break;
    Word own[in_plane];
    WARPPACK_UNROLL
    for (u32 rows = 0; rows < 3; ++rows) {
      residuals_along_x([values](u32 at) { return values[at]; },
                        i - (lesser(planes, z) * box.y + lesser(rows, y)) * box.x, values[0],
                        own + 3 * rows);
    }
    add_axis<3>(y, own);
    WARPPACK_UNROLL
    for (u32 k = 0; k < in_plane; ++k) {
      const Word used = planes <= z ? own[k] : 0;
      const auto residual = static_cast<Word>(planes == 0   ? used
                                              : planes == 1 ? kept[k] - used
                                                            : kept[k] + used);
      visit(planes * in_plane + k, residual);
      kept[k] = static_cast<Word>(planes == 1 && z >= 2 ? residual - used : residual);
    }
  }
}

}  // namespace warppack::codecs::lorenzo
