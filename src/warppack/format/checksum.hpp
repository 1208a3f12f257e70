// The checksum: the sum, modulo 2^64, of each 32-bit word times a weight for its position.
//
// Being a sum, it can be gathered in any order by any number of lanes from words that they load
// anyway. The weights are odd and distinct, so it catches every change within one word and every
// pair of flipped bits.
#pragma once

#include "warppack/core/integer.hpp"

namespace warppack::format {

inline constexpr u32 weight_multiplier = 0x9e3779b1;

WARPPACK_HOST_DEVICE constexpr u32 checksum_weight(u32 position) {
  const u32 spread = position * (2 * weight_multiplier) + weight_multiplier;
  // Squared, because with evenly spaced weights changes of +1 -2 +1 would cancel.
  return spread * spread;
}

WARPPACK_HOST_DEVICE constexpr u64 checksum_term(u32 position, u32 word) {
  return u64{word} * checksum_weight(position);
}

/// The terms of two words, the low one at `position`.
WARPPACK_HOST_DEVICE constexpr u64 checksum_terms(u32 position, u64 pair) {
  return checksum_term(position, static_cast<u32>(pair)) +
         checksum_term(position + 1, static_cast<u32>(pair >> 32));
}

/// The checksum of `bytes` bytes, a multiple of 4, whose first word is at `first_position`.
u64 checksum(const std::byte* data, std::size_t bytes, u32 first_position = 0);

}  // namespace warppack::format
