// What is worked out for every 16 bytes of an array: the hash, and which elements are of interest.
#pragma once

#include <type_traits>

#include "warppack/core/dtype.hpp"
#include "warppack/format/difference.hpp"

namespace warppack::engine::difference {

using format::piece_bytes;
using format::row_bytes;
using format::strands;

/// Bit i stands for a strand's element i.
using element_set = u64;

template <class Visit>
WARPPACK_HOST_DEVICE void for_each_in(element_set set, Visit&& visit) {
  while (set != 0) {
    const element_set rest = set & (set - 1);
    visit(bit_length(set ^ rest) - 1);
    set = rest;
  }
}

/// `Word` is the unsigned type as wide as an element.
template <class Word>
struct geometry {
  static constexpr u32 bits = 8 * sizeof(Word);
  static constexpr u32 rows = format::difference_rows(sizeof(Word));
  static constexpr u32 tile_bytes = rows * row_bytes;
  static constexpr u32 in_piece = piece_bytes / sizeof(Word);
  static constexpr u32 in_strand = rows * in_piece;
  static constexpr u32 in_tile = strands * in_strand;

  /// From the tile's first byte. An element's *place* counts strand by strand.
  WARPPACK_HOST_DEVICE static u32 offset_at(u32 place) {
    return place / in_strand * piece_bytes + offset_of(place % in_strand);
  }

  /// From a strand's first byte.
  WARPPACK_HOST_DEVICE static u32 offset_of(u32 element) {
    return element / in_piece * row_bytes + element % in_piece * u32{sizeof(Word)};
  }
};

/// Calls `work(Word{})`.
template <class Work>
auto with_word_of(dtype type, const Work& work) {
  switch (size_of(type)) {
    case 1: return work(u8{});
    case 2: return work(u16{});
    case 4: return work(u32{});
    default: return work(u64{});
  }
}

/// For arithmetic on elements.
template <class Word>
using wide = std::conditional_t<sizeof(Word) == 8, u64, u32>;

/// A strand's number in the array, with the high half inverted so that no key is zero.
struct strand_key {
  u32 low;
  u32 high;

  WARPPACK_HOST_DEVICE static strand_key of(u64 tile, u32 strand) {
    return {static_cast<u32>(tile * strands) + strand, ~static_cast<u32>(tile * strands >> 32)};
  }
};

/// The hash of one strand. Each piece is XORed into a state of 128 bits, which rounds of Philox
/// (Salmon et al., 2011) then permute. Each strand has its own key, so their hashes may simply
/// be added up.
struct strand_hash {
  u32 state[4];

  WARPPACK_HOST_DEVICE void mix(strand_key key) {
    constexpr u32 rounds = 4;
    WARPPACK_UNROLL
    for (u32 round = 0; round < rounds; ++round) {
      const u64 first = u64{state[0]} * 0xd2511f53;
      const u64 second = u64{state[2]} * 0xcd9e8d57;
      state[0] = static_cast<u32>(second >> 32) ^ state[1] ^ key.low;
      state[1] = static_cast<u32>(second);
      state[2] = static_cast<u32>(first >> 32) ^ state[3] ^ key.high;
      state[3] = static_cast<u32>(first);
    }
  }

  WARPPACK_HOST_DEVICE void absorb(strand_key key, const u32 (&words)[4]) {
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) state[i] ^= words[i];
    mix(key);
  }

  WARPPACK_HOST_DEVICE void add_to(strand_key key, format::base_hash& sum) {
    mix(key);
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) sum.words[i] += state[i];
  }
};

/// Tests all elements of a word at once. An answer is the top bit of its element.
template <class Word>
struct lanes {
  using vector = wide<Word>;
  static constexpr vector ones = ~vector{0} / static_cast<Word>(~Word{0});
  static constexpr vector tops = ones << (geometry<Word>::bits - 1);

  WARPPACK_HOST_DEVICE static vector word_of(const u32 (&words)[4], u32 i) {
    if constexpr (sizeof(Word) == 8) return u64{words[2 * i + 1]} << 32 | words[2 * i];
    return words[i];
  }

  /// The set of a piece's elements for which `test(word's number)` answers yes.
  template <class Test>
  WARPPACK_HOST_DEVICE static u32 set_where(const Test& test) {
    u32 set = 0;
    WARPPACK_UNROLL
    for (u32 i = 0; i < piece_bytes / sizeof(vector); ++i) {
      const vector answers = test(i) & tops;
      if constexpr (sizeof(Word) == 1) {
        set += answers * 0x00204081 >> 28 << 4 * i;
      } else if constexpr (sizeof(Word) == 2) {
        set += answers >> (15 - 2 * i);
      } else {
        set += static_cast<u32>(answers >> (geometry<Word>::bits - 1 - i));
      }
    }
    return sizeof(Word) == 2 ? (set | set >> 15) & 0xff : set;
  }
};

template <class Word>
WARPPACK_HOST_DEVICE Word element_of(const u32 (&words)[4], u32 element) {
  constexpr u32 in_word = greater(32 / geometry<Word>::bits, 1U);
  return static_cast<Word>(lanes<Word>::word_of(words, element / in_word) >>
                           element % in_word * geometry<Word>::bits);
}

template <class Word>
WARPPACK_HOST_DEVICE u32 changed_in(const u32 (&base)[4], const u32 (&values)[4]) {
  using own = lanes<Word>;
  return own::set_where([&](u32 i) {
    const auto flipped = own::word_of(base, i) ^ own::word_of(values, i);
    return ((flipped & ~own::tops) + ~own::tops) | flipped;
  });
}

/// The elements whose magnitude is not zero, and is below `limit`, which is at most the sign's bit.
template <class Word>
WARPPACK_HOST_DEVICE u32 small_in(const u32 (&base)[4], wide<Word> limit) {
  using own = lanes<Word>;
  return own::set_where([&](u32 i) {
    const auto magnitudes = own::word_of(base, i) & ~own::tops;
    return (magnitudes + ~own::tops) & ~(magnitudes + (own::tops - limit * own::ones));
  });
}

}  // namespace warppack::engine::difference
