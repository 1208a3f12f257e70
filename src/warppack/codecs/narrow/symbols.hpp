// A folded residual is a symbol and, if it is long, a tail: its low bytes.
#pragma once

#include "warppack/codecs/field/words.hpp"

namespace warppack::codecs::narrow {

/// Symbols below this are the folded residual itself.
inline constexpr u32 first_long = 128;

/// For a folded residual of at least `first_long`: the tail leaves at most 4 bits to the symbol.
template <class Word>
WARPPACK_HOST_DEVICE u32 long_symbol(Word folded) {
  const u32 tail_bytes = (bit_length(folded) + 3) / 8;
  return first_long + 16 * (tail_bytes - 1) + static_cast<u32>(folded >> (8 * tail_bytes - 1) >> 1);
}

WARPPACK_HOST_DEVICE u32 tail_bytes_of(u32 symbol) { return greater(symbol / 16, 7U) - 7; }

template <class Word>
WARPPACK_HOST_DEVICE Word join_tail(u32 symbol, const std::byte* tail) {
  auto folded = static_cast<Word>(symbol % 16);
  WARPPACK_NO_UNROLL
  for (u32 i = tail_bytes_of(symbol); i-- > 0;) {
    folded = static_cast<Word>(folded << 8 | static_cast<Word>(tail[i]));
  }
  return folded;
}

}  // namespace warppack::codecs::narrow
