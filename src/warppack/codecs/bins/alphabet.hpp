// What a section's symbols stand for, and where its parts lie.
#pragma once

#include "warppack/codecs/field/words.hpp"
#include "warppack/format/layout.hpp"

namespace warppack::codecs::bins {

inline constexpr u32 escape = 255;
inline constexpr u32 group_size = 512;

struct head {
  u64 centre;
  u32 words;
  u8 shift;
  u8 grain;
  u8 commons;
  u8 common_bytes;

  WARPPACK_HOST_DEVICE u32 offsets_at() const {
    return u32{sizeof(head)} + format::padded(u32{commons} * common_bytes);
  }
  WARPPACK_HOST_DEVICE u32 symbols_at() const { return offsets_at() + format::padded(4 * words); }

  WARPPACK_HOST_DEVICE bool fits(u32 element_bytes, u32 section_bytes) const {
    return shift <= grain && grain < 8 * element_bytes && common_bytes <= element_bytes &&
           words <= section_bytes / 4 && symbols_at() <= section_bytes;
  }
};

template <class Word>
struct alignas(2 * sizeof(Word)) bin {
  Word lowest;
  Word bits;
};

template <class Word>
class alphabet {
 public:
  static constexpr u32 width = 8 * sizeof(Word);

  WARPPACK_HOST_DEVICE alphabet(const head& chosen, dtype type)
      : centre_(static_cast<Word>(chosen.centre)),
        sign_bit_(sign_bit_of(type)),
        shift_(chosen.shift),
        grain_(chosen.grain),
        first_common_(escape - chosen.commons),
        signs_(is_float(type) ? 1 : 0) {}

  /// A float's bins are those of its magnitude, once for each sign.
  WARPPACK_HOST_DEVICE static Word sign_bit_of(dtype type) {
    return is_float(type) ? static_cast<Word>(Word{1} << (width - 1)) : 0;
  }

  /// The symbol of the value's bin, even if it is a common one. `Length` is `bit_length`.
  template <class Length>
  WARPPACK_HOST_DEVICE u32 symbol_of(Word value, Length length) const {
    using wide = decltype(Word{} + 0U);
    const auto distance = static_cast<Word>((value & ~sign_bit_) - centre_);
    const auto below = static_cast<u32>(distance >> (width - 1));
    const wide grains = wide{static_cast<Word>(distance ^ (wide{0} - below))} >> grain_;
    const u32 doubled = length(grains | 7U) - 3;
    const u32 rank = 4 * doubled + static_cast<u32>(grains >> doubled);
    const u32 symbol =
        ((2 * rank + below) << signs_) + static_cast<u32>((value & sign_bit_) >> (width - 1));
    const u32 in_range = symbol < first_common_ ? symbol : escape;
    return (distance & ((wide{1} << shift_) - 1)) == 0 ? in_range : escape;
  }

  WARPPACK_HOST_DEVICE u32 symbol_of(Word value) const {
    return symbol_of(value, [](auto positive) { return bit_length(positive); });
  }

  WARPPACK_HOST_DEVICE bool is_common(u32 symbol) const {
    return symbol >= first_common_ && symbol != escape;
  }

  /// For a symbol that is not common.
  WARPPACK_HOST_DEVICE bin<Word> bin_of(u32 symbol) const {
    const Word sign = symbol % 2 != 0 ? sign_bit_ : 0;
    const u32 rank = symbol >> signs_ >> 1;
    const u32 doubled = greater(rank / 4, 1U) - 1;
    const u32 span = grain_ + doubled;
    if (symbol == escape || span >= width) return {0, width};
    const auto steps =
        static_cast<Word>((rank - 4 * doubled) ^ (Word{0} - Word(symbol >> signs_ & 1)));
    return {static_cast<Word>(centre_ + (steps << span) + sign), static_cast<Word>(span - shift_)};
  }

  /// For any symbol of a stored section.
  WARPPACK_HOST_DEVICE bin<Word> bin_of(u32 symbol, const head& stored,
                                        const std::byte* section) const {
    if (!is_common(symbol)) return bin_of(symbol);
    const std::byte* const bytes = section + common_at(stored, symbol);
    Word folded = 0;
    WARPPACK_NO_UNROLL
    for (u32 i = stored.common_bytes; i-- > 0;)
      folded = static_cast<Word>(folded << 8 | static_cast<Word>(bytes[i]));
    return {static_cast<Word>(centre_ + field::unfold_sign(folded)), 0};
  }

  WARPPACK_HOST_DEVICE u32 bytes_for_common(Word value) const {
    return ceil_div(bit_length(folded_common(value)), 8U);
  }

  WARPPACK_HOST_DEVICE void write_common(Word value, u32 symbol, const head& chosen,
                                         std::byte* section) const {
    WARPPACK_NO_UNROLL
    for (u32 i = 0; i < chosen.common_bytes; ++i) {
      section[common_at(chosen, symbol) + i] =
          static_cast<std::byte>(folded_common(value) >> 8 * i);
    }
  }

  // These rotate, so that an escape keeps its low bits and needs no case of its own.

  WARPPACK_HOST_DEVICE Word offset_in(bin<Word> own, Word value) const {
    return rotate_left(static_cast<Word>(value - own.lowest), (width - shift_) % width);
  }

  WARPPACK_HOST_DEVICE Word value_in(bin<Word> own, Word offset) const {
    return static_cast<Word>(own.lowest + rotate_left(offset, shift_));
  }

 private:
  WARPPACK_HOST_DEVICE static Word rotate_left(Word word, u32 bits) {
    if constexpr (width == 16) {
      return static_cast<Word>(word * 0x10001U >> (16 - bits));
    } else if constexpr (width == 32) {
      return static_cast<Word>((u64{word} << 32 | word) << bits % 32 >> 32);
    } else {
      return word << bits | word >> ((0 - bits) % width);
    }
  }

  WARPPACK_HOST_DEVICE static u32 common_at(const head& chosen, u32 symbol) {
    return u32{sizeof(head)} + (escape - 1 - symbol) * chosen.common_bytes;
  }

  WARPPACK_HOST_DEVICE Word folded_common(Word value) const {
    return field::fold_sign(static_cast<Word>(value - centre_));
  }

  Word centre_;
  Word sign_bit_;
  u32 shift_;
  u32 grain_;
  u32 first_common_;
  u32 signs_;  ///< How many of a symbol's bits are a sign.
};

}  // namespace warppack::codecs::bins
