// What a frame's bound comes to, and which values it applies to.
#pragma once

#include <cmath>

#include "warppack/codecs/field/formats.hpp"
#include "warppack/format/bound_table.hpp"

namespace warppack::codecs::field {

inline constexpr double largest_float = 0x1.fffffep127;
inline constexpr double largest_double = 0x1.fffffffffffffp1023;

/// Completes a table whose `resolved` is still the amount that was asked for.
WARPPACK_HOST_DEVICE format::bound_table resolve(format::bound_table table, dtype type) {
  if (table.is(bound_kind::pointwise)) {
    // An ulp is at most 2^-mantissa_bits of a normal value.
    const auto ulps = static_cast<double>(u64{2} << mantissa_bits(type));
    table.step = greater<u64>(static_cast<u64>(lesser(table.resolved, 0.5) * ulps), 1);
    return table;
  }
  if (table.is(bound_kind::relative)) {
    const double range = lesser(greater(table.highest - table.lowest, 0.0), largest_double);
    table.resolved = lesser(table.resolved * range, largest_double);
  }
  // A little under twice the bound, so that rounding seldom pushes a value beyond it.
  const double widest = (type == dtype::f64 ? largest_double : largest_float) / 4;
  table.step = bits_as<u64>(lesser(table.resolved, widest) * (2 - 0x1p-7));
  // Halves are so coarse that only multiples of a power of two survive being stored.
  if (size_of(type) == 2) table.step &= ~u64{0} << 52;
  return table;
}

template <class Real>
WARPPACK_HOST_DEVICE Real magnitude(Real value) {
  return std::fabs(value);
}

/// With no branch, so that loops vectorise.
template <class... Bool>
WARPPACK_HOST_DEVICE bool all_of(Bool... conditions) {
  return (static_cast<u32>(conditions) & ...) != 0;
}

/// Tells data from NaN, infinities and fills.
template <class Real>
struct fill_rules {
  Real huge;
  Real fills[format::max_fills];

  WARPPACK_HOST_DEVICE explicit fill_rules(const format::bound_table& table)
      : huge(static_cast<Real>(table.huge)),
        fills{static_cast<Real>(table.fills[0]), static_cast<Real>(table.fills[1])} {}

  WARPPACK_HOST_DEVICE bool is_unlisted(Real value) const {
    return all_of(value != fills[0], value != fills[1]);
  }

  WARPPACK_HOST_DEVICE bool is_data(Real value) const {
    return all_of(magnitude(value) < huge, is_unlisted(value));
  }
};

}  // namespace warppack::codecs::field
