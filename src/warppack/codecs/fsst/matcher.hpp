// Finding symbols on a CPU.
#pragma once

#include <array>
#include <span>

#include "warppack/codecs/fsst/symbol_table.hpp"

namespace warppack::codecs::fsst {

/// The next eight bytes, with zeros for those past the end.
inline u64 text_at(std::span<const std::byte> text, u32 at) {
  if (at + sizeof(u64) <= text.size()) [[likely]]
    return load_le<u64>(&text[at]);
  u64 last = 0;
  std::memcpy(&last, &text[at], text.size() - at);
  return last;
}

/// A `symbol_table` with all that a test needs in each slot. That takes half the instructions, and
/// more memory than a GPU can spare.
class matcher {
 public:
  /// The first must be a single byte.
  explicit matcher(std::span<const symbol> symbols) {
    of_byte_.fill(token::patched());
    for (u32 code = 0; code < symbols.size(); ++code) {
      const symbol own = symbols[code];
      const u32 slot = symbol_table::slot_of(own);
      table_.symbols[code] = own;
      table_.codes[slot] = static_cast<u8>(code);
      const token found = token::of(own, code);
      if (own.length() == 1) {
        of_byte_[slot] = found;
      } else if (slot < pair_slots::end) {
        pairs_.enter(own, found);
      } else if (slot < middle_slots::end) {
        middles_.enter(own, found);
      } else {
        longs_.enter(own, found);
      }
    }
  }

  /// The same as the table's, for a `left` of up to `piece_bytes`.
  token match(u64 text, u32 left) const {
    token found = of_byte_[static_cast<u8>(text)];
    found = longs_.match(text, middles_.match(text, pairs_.match(text, found)));
    if (!found.is_within(left)) [[unlikely]]
      return match_slowly(text, left);
    return found;
  }

 private:
  template <class Slots, class Word>
  class lookup {
   public:
    /// No text matches a free slot.
    lookup() { bytes_.fill(1); }

    void enter(symbol own, token found) {
      const u32 index = Slots::hash(own.word);
      masks_[index] = static_cast<Word>((u64{1} << own.bits()) - 1);
      bytes_[index] = static_cast<Word>(own.bytes());
      found_[index] = static_cast<u16>(found.word);
    }

    token match(u64 text, token otherwise) const {
      const u32 index = Slots::hash(text);
      // A branch would often be guessed wrong.
      const u32 agrees = 0 - u32{(static_cast<Word>(text) & masks_[index]) == bytes_[index]};
      return {blend_bits(agrees, found_[index], otherwise.word)};
    }

   private:
    std::array<Word, Slots::count> masks_{};
    std::array<Word, Slots::count> bytes_;
    std::array<u16, Slots::count> found_{};
  };

  [[gnu::noinline]] token match_slowly(u64 text, u32 left) const {
    return table_.match(text, left);
  }

  symbol_table table_{};
  std::array<token, 256> of_byte_;
  lookup<pair_slots, u16> pairs_;
  lookup<middle_slots, u32> middles_;
  lookup<long_slots, u64> longs_;
};

}  // namespace warppack::codecs::fsst
