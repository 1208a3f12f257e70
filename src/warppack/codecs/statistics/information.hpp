// Entropy in integers, so that both back ends estimate alike.
#pragma once

#include "warppack/core/integer.hpp"

namespace warppack::codecs {

/// The unit of logarithms.
inline constexpr u32 one_bit = 1 << 12;

/// The binary logarithm of a positive number, to about a thousandth of a bit.
WARPPACK_HOST_DEVICE u32 logarithm(u32 value) {
  const u32 whole = bit_length(value | 1) - 1;
  const u32 fraction = (value << (31 - whole) >> 19) % one_bit;
  // log2(1 + f) is close to f + f (1 - f) (0.423 - 0.156 f).
  const u32 bow = fraction * (one_bit - fraction) / one_bit;
  return whole * one_bit + fraction + bow * (1732 - 640 * fraction / one_bit) / one_bit;
}

/// Sums over a histogram's counts.
struct information {
  u32 total = 0;
  u32 distinct = 0;
  u64 weighted_logarithms = 0;

  WARPPACK_HOST_DEVICE void add(u32 count) {
    total += count;
    distinct += count != 0 ? 1 : 0;
    weighted_logarithms += u64{count} * logarithm(count);
  }

  /// What as many symbols of the same source would take. A sample looks more orderly than its
  /// source, by about three quarters of a bit for each distinct symbol.
  WARPPACK_HOST_DEVICE u32 bits() const {
    if (distinct <= 1) return 0;
    const u64 seen = (u64{total} * logarithm(total) - weighted_logarithms) / one_bit;
    return static_cast<u32>(seen) + 3 * (distinct - 1) / 4;
  }
};

}  // namespace warppack::codecs
