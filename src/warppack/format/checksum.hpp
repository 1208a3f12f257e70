// The checksum: the sum, modulo 2^64, of each 32-bit word times an odd weight.
//
// Being a sum, it can be gathered in any order by any number of lanes from words that they load
// anyway, and words of zero may be left out. A term's low half is a permutation polynomial of its
// word, so every change within one word is caught.
#pragma once

#include "warppack/core/integer.hpp"

namespace warppack::format {

/// The values are operands of `checksum_term`, so that one formula serves both with no branch.
enum class checksum_kind : u32 {
  /// Weights are a polynomial of the position, which changes to regular data can cancel.
  linear = 0,
  /// Weights are a hash of the position, less twice the word.
  mixed = ~1U,
};

inline constexpr u32 weight_multiplier = 0x9e3779b1;

WARPPACK_HOST_DEVICE constexpr u64 checksum_term(u32 position, u32 word,
                                                 checksum_kind kind = checksum_kind::linear) {
  const auto mask = static_cast<u32>(kind);
  const u32 spread = position * (2 * weight_multiplier) + weight_multiplier;
  const u64 square = u64{spread} * spread;
  const u32 hash = static_cast<u32>(square) ^ (static_cast<u32>(square >> 32) & mask);
  return u64{word} * (hash + word * mask);
}

/// The terms of two words, the low one at `position`.
WARPPACK_HOST_DEVICE constexpr u64 checksum_terms(u32 position, u64 pair,
                                                  checksum_kind kind = checksum_kind::linear) {
  return checksum_term(position, static_cast<u32>(pair), kind) +
         checksum_term(position + 1, static_cast<u32>(pair >> 32), kind);
}

/// The checksum of `bytes` bytes, a multiple of 4, whose first word is at `first_position`.
u64 checksum(const std::byte* data, std::size_t bytes, u32 first_position = 0,
             checksum_kind kind = checksum_kind::linear);

}  // namespace warppack::format
