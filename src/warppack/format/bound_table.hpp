// The first shared table of a frame with a bound. It holds what may be known only on the device.
#pragma once

#include "warppack/core/bound_kind.hpp"

namespace warppack::format {

inline constexpr u32 max_fills = 2;

struct bound_table {
  /// The distance between levels: the bits of a double, or with a pointwise bound a count of ulps.
  u64 step;
  u64 kind;         ///< The header's.
  double resolved;  ///< The greatest error, or with a pointwise bound its fraction of the value.
  double lowest;    ///< The range that a relative bound refers to, or an absolute one keeps.
  double highest;
  double huge;
  double fills[max_fills];  ///< Infinity for none.

  WARPPACK_HOST_DEVICE bool is(bound_kind other) const { return kind == static_cast<u64>(other); }
  WARPPACK_HOST_DEVICE bool keeps_range() const {
    return is(bound_kind::absolute) && lowest <= highest;
  }
};

static_assert(sizeof(bound_table) == 64);

}  // namespace warppack::format
