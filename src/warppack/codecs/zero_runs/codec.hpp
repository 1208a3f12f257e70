// `zero_runs`: runs of zero bytes as the binary digits of their lengths. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::zero_runs {

inline constexpr u8 id = 18;
extern const codec definition;

/// The symbols below this are digits.
inline constexpr u32 first_literal = 2;
/// The symbol of the two highest bytes, which a bit in the section tells apart.
inline constexpr u32 top = 255;
/// A digit at this place already passes the end of any stream.
inline constexpr u32 last_place = 31;

/// A run's digits are those of its length plus one, without the leading 1.
WARPPACK_HOST_DEVICE u32 digits_in(u32 run) { return bit_length(run + 1) - 1; }

WARPPACK_HOST_DEVICE u64 zeros_of(u32 digit, u32 place) {
  return u64{digit + 1} << lesser(place, last_place);
}

WARPPACK_HOST_DEVICE u32 symbol_of(u32 literal) { return lesser(literal + 1, top); }

/// Moves `to` past them.
WARPPACK_HOST_DEVICE void write_digits(std::byte*& to, u32 run) {
  WARPPACK_NO_UNROLL
  for (u32 digits = run + 1; digits > 1; digits /= 2) *to++ = static_cast<std::byte>(digits % 2);
}

/// The byte for the top symbol of this `number`.
WARPPACK_HOST_DEVICE u32 top_literal(const std::byte* section, u32 number) {
  return top - 1 + (static_cast<u32>(section[number / 8]) >> number % 8 & 1);
}

/// Bit i is set if byte i of `quad` is not zero. The product gathers the bytes' highest bits.
WARPPACK_HOST_DEVICE u32 nonzero_bytes(u32 quad) {
  const u32 highest = (((quad & 0x7f7f7f7f) + 0x7f7f7f7f) | quad) & 0x80808080;
  return highest * 0x00204081 >> 28;
}

/// A word for each warp of the largest block, in each of two scans.
inline constexpr u32 board_words = 32;
inline constexpr u32 scratch_bytes = 2 * board_words * sizeof(u32);

}  // namespace warppack::codecs::zero_runs
