// How both encoders find the symbol that text goes on with.
#pragma once

#include "warppack/codecs/fsst/section.hpp"

namespace warppack::codecs::fsst {

/// Text is parsed in pieces that no symbol crosses, so that many can be parsed at once.
inline constexpr u32 piece_bytes = 128;

/// A step of a parse. Of two that need no patch, the longer has the greater word.
struct token {
  u32 word;

  WARPPACK_HOST_DEVICE static token of(symbol own, u32 code) { return {own.bits() << 8 | code}; }
  /// Code 0 with a patch.
  WARPPACK_HOST_DEVICE static token patched() { return {1 << 19 | 8 << 8}; }

  WARPPACK_HOST_DEVICE u32 code() const { return word & 0xff; }
  WARPPACK_HOST_DEVICE u32 length() const { return word >> 11 & 7; }
  WARPPACK_HOST_DEVICE bool needs_patch() const { return word >> 19 != 0; }
  /// For up to `piece_bytes`. False if it needs a patch.
  WARPPACK_HOST_DEVICE bool is_within(u32 bytes) const { return word >> 11 <= bytes; }
};

/// The slots of symbols that are told apart by their first `KeyBytes` bytes.
template <u32 KeyBytes, u32 First, u32 Bits>
struct slot_range {
  static constexpr u32 first = First;
  static constexpr u32 count = 1 << Bits;
  static constexpr u32 end = first + count;

  /// Multiplying by a shifted factor drops the bytes after the key.
  WARPPACK_HOST_DEVICE static u32 hash(u64 text) {
    constexpr u64 factor = (0x9e3779b97f4a7c15 >> (64 - 8 * KeyBytes) | 1) << (64 - 8 * KeyBytes);
    if (KeyBytes <= 4) return static_cast<u32>(text) * u32{factor >> 32} >> (32 - Bits);
    return static_cast<u32>(text * factor >> (64 - Bits));
  }

  WARPPACK_HOST_DEVICE static u32 slot(u64 text) { return first + hash(text); }
};

using pair_slots = slot_range<2, 256, 10>;
using middle_slots = slot_range<3, pair_slots::end, 9>;  ///< For 3 and 4 bytes.
using long_slots = slot_range<5, middle_slots::end, 9>;

/// Each symbol has a *slot* to itself: a single byte that of its value, and any other one in the
/// range for its length. Four look-ups then find the longest, with no search.
struct symbol_table {
  static constexpr u32 slots = long_slots::end;

  /// Code 0 is a single byte. It stands in for those that have no symbol.
  symbol symbols[most_symbols];
  u8 codes[slots];  ///< 0 in a free slot.

  WARPPACK_HOST_DEVICE static u32 slot_of(symbol own) {
    if (own.length() == 1) return static_cast<u8>(own.word);
    if (own.length() == 2) return pair_slots::slot(own.word);
    return own.length() < 5 ? middle_slots::slot(own.word) : long_slots::slot(own.word);
  }

  /// `text` has the next bytes, of which `left`, at least one, may be taken.
  WARPPACK_HOST_DEVICE token match(u64 text, u32 left) const {
    const u32 stand_in = token::of(symbol::of(0, 1), 0).word;
    u32 best = stand_in | codes[static_cast<u8>(text)];
    const auto try_slot = [&](u32 slot, auto key) {
      const u32 code = codes[slot];
      const symbol own = symbols[code];
      const auto difference = key ^ static_cast<decltype(key)>(own.word);
      const bool agrees = difference << (8 * sizeof key - own.bits()) == 0;
      if (agrees && own.bits() <= 8 * left) best = greater(best, token::of(own, code).word);
    };
    try_slot(pair_slots::slot(text), static_cast<u32>(text));
    try_slot(middle_slots::slot(text), static_cast<u32>(text));
    try_slot(long_slots::slot(text), text);
    const bool is_missing = best == stand_in && static_cast<u8>(text ^ symbols[0].word) != 0;
    return is_missing ? token::patched() : token{best};
  }
};

}  // namespace warppack::codecs::fsst
