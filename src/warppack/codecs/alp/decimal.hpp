// Between a float and its decimal digits. Decoding is one conversion and one division, so there is
// nothing for a compiler to contract. Encoding is compiled with contraction off.
#pragma once

#include <cmath>
#include <type_traits>

#include "warppack/codecs/light/group.hpp"

namespace warppack::codecs::alp {

template <class To, class From>
WARPPACK_TEAM To with_bits_of(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

/// `T` holds the bits of a float or a double, or its digits in two's complement.
template <class T, class Crew>
class decimal_scale {
 public:
  using real = std::conditional_t<sizeof(T) == 8, double, float>;
  static constexpr u32 max_exponent = sizeof(T) == 8 ? 18 : 10;
  /// In the place of digits that do not fit.
  static constexpr T no_digits = T{1} << (8 * sizeof(T) - 1);

  WARPPACK_TEAM explicit decimal_scale(u32 exponent) : by_power_(power_of_ten(exponent)) {}

  WARPPACK_TEAM T value_of(T digits) const {
    return with_bits_of<T>(by_power_.divide(to_real(digits)));
  }

  WARPPACK_TEAM T digits_of(T value) const {
    constexpr double limit = sizeof(T) == 8 ? 0x1p51 : 0x1p31 - 1;
    constexpr double rounder = 0x1.8p52;  // Adding it leaves the nearest integer in the low bits.
    const double scaled = double{with_bits_of<real>(value)} * by_power_.divisor;
    const bool fits = fabs(scaled) < limit;  // A NaN does not.
    return fits ? static_cast<T>(with_bits_of<u64>(scaled + rounder) - with_bits_of<u64>(rounder))
                : no_digits;
  }

 private:
  WARPPACK_TEAM static real to_real(T digits) {
#ifndef __CUDACC__
    if constexpr (sizeof(T) == 8) {
      // Few vector units convert 64 bits. Each half is exact in a double, so only the sum rounds.
      const auto high = with_bits_of<double>((digits >> 32) ^ with_bits_of<u64>(0x1p84 + 0x1p63));
      const auto low = with_bits_of<double>((digits & 0xffffffff) | with_bits_of<u64>(0x1p52));
      return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
    }
#endif
    return static_cast<real>(static_cast<std::make_signed_t<T>>(digits));
  }

  /// Exact, as are all its partial products.
  WARPPACK_TEAM static real power_of_ten(u32 exponent) {
    real power = 1;
    real factor = 10;
    WARPPACK_UNROLL
    for (u32 bit = 1; bit <= max_exponent; bit *= 2, factor *= factor) {
      if ((exponent & bit) != 0) power *= factor;
    }
    return power;
  }

  typename Crew::template divider<real> by_power_;
};

}  // namespace warppack::codecs::alp
