// Where things are in a section. Both back ends check it with this code.
#pragma once

#include "warppack/format/layout.hpp"

namespace warppack::codecs::fsst {

inline constexpr u32 most_symbols = 256;
inline constexpr u32 longest_symbol = 7;
/// The text that decodes by itself.
inline constexpr u32 strip_bytes = 16 << 10;
/// Codes are stored in whole groups, which a lane loads at once.
inline constexpr u32 group_codes = 16;

WARPPACK_HOST_DEVICE constexpr u32 strip_count(u32 text_bytes) {
  return ceil_div(text_bytes, strip_bytes);
}

/// Up to seven bytes, and in the eighth how many bits those are. So one load gives both.
struct symbol {
  u64 word;

  WARPPACK_HOST_DEVICE static symbol of(u64 bytes, u32 length) {
    return {(bytes & ((u64{1} << 8 * length) - 1)) | u64{length} << 59};
  }

  WARPPACK_HOST_DEVICE u32 bits() const { return static_cast<u32>(word >> 56); }
  WARPPACK_HOST_DEVICE u32 length() const { return static_cast<u32>(word >> 59); }
  WARPPACK_HOST_DEVICE u64 bytes() const { return word << 8 >> 8; }
};

/// A byte that no symbol gives. Having these apart keeps escapes out of the decoders' loops.
struct patch {
  u32 word;

  WARPPACK_HOST_DEVICE static patch of(u32 position, std::byte value) {
    return {position << 8 | static_cast<u32>(value)};
  }

  WARPPACK_HOST_DEVICE u32 position() const { return word >> 8; }
  WARPPACK_HOST_DEVICE std::byte value() const { return static_cast<std::byte>(word); }
};

static_assert(format::max_tile_bytes <= 1 << 24, "a patch has 24 bits for its position");

/// A section starts with this.
struct head {
  u16 symbols_of_length[longest_symbol];

  static constexpr u32 group_counts_at = 2 * longest_symbol;

  WARPPACK_HOST_DEVICE static constexpr u32 symbols_at(u32 strips) {
    return group_counts_at + 2 * strips;
  }

  /// Where the symbol of `code` starts among all symbols' bytes, and its length. For a code that
  /// has none, where they end, and 0.
  struct extent {
    u32 at;
    u32 length;
  };

  WARPPACK_HOST_DEVICE extent find(u32 code) const {
    extent found{0, 0};
    WARPPACK_UNROLL
    for (u32 length = 1; length <= longest_symbol; ++length) {
      const u32 before = lesser<u32>(code, symbols_of_length[length - 1]);
      if (found.length == 0 && before < symbols_of_length[length - 1]) found.length = length;
      found.at += before * length;
      code -= before;
    }
    return found;
  }

  WARPPACK_HOST_DEVICE u32 codes_at(u32 strips) const {
    return format::padded(symbols_at(strips) + find(most_symbols).at);
  }

  /// Whether all that comes before the codes is possible in a section of this size.
  WARPPACK_HOST_DEVICE bool fits(u32 strips, u32 section_bytes) const {
    return find(most_symbols).length == 0 && codes_at(strips) <= section_bytes &&
           section_bytes % sizeof(patch) == 0;
  }

  /// `stored` has all symbols' bytes. A code that has none stands for a zero.
  WARPPACK_HOST_DEVICE symbol read(u32 code, const std::byte* stored) const {
    const auto [at, length] = find(code);
    u64 bytes = 0;
    WARPPACK_UNROLL
    for (u32 i = 0; i < longest_symbol; ++i) {
      if (i < length) bytes |= static_cast<u64>(stored[at + i]) << 8 * i;
    }
    return symbol::of(bytes, greater(length, 1U));
  }
};

WARPPACK_HOST_DEVICE constexpr u32 most_preamble_bytes(u32 strips) {
  return format::padded(head::symbols_at(strips) + most_symbols * longest_symbol);
}

}  // namespace warppack::codecs::fsst
