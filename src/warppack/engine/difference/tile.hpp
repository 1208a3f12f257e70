// A tile of changes, and how a strand is written to it and read from it. Both engines run this
// code. A CPU takes the strands in turn, and a GPU finds where each starts by prefix sums.
//
// Small bases change often, so each gets a *mark*, one bit. All other changes are *listed* by their
// place, in Elias-Fano form. The parts, in order:
//
//   head | unary: the list's high bits, the codes' lengths | marks | the list's low bits | suffixes
#pragma once

#include "warppack/engine/difference/codes.hpp"
#include "warppack/engine/tile.hpp"

namespace warppack::engine::difference {

using format::difference_tile;

/// How many low bits of each place a list keeps as they are.
WARPPACK_HOST_DEVICE u32 low_bits_of(u32 places, u32 listed) {
  return listed == 0 ? 0 : greater(bit_length(places) - bit_length(listed - 1), 1U) - 1;
}

/// The most that a list takes.
WARPPACK_HOST_DEVICE u32 list_bits(u32 places, u32 listed) {
  const u32 low_bits = low_bits_of(places, listed);
  return listed == 0 ? 0 : listed * (low_bits + 1) + (places >> low_bits);
}

struct tile_head {
  u32 listed;
  bool has_marks;  ///< Without them, small bases' changes are listed too.
  u32 unary_words;

  WARPPACK_HOST_DEVICE static tile_head from(u32 word) {
    return {word & 0x7fff, (word & 0x8000) != 0, word >> 16};
  }
  WARPPACK_HOST_DEVICE u32 word() const {
    return listed | (has_marks ? 0x8000 : 0) | unary_words << 16;
  }
};

/// Where the parts start, in bits from the tile's start.
template <class Word>
struct tile_parts {
  static constexpr u32 unary = 32;
  u32 low_bits;
  u32 marks;
  u32 lows;
  u32 suffixes;

  WARPPACK_HOST_DEVICE tile_parts(tile_head head, u32 small)
      : low_bits(low_bits_of(geometry<Word>::in_tile, head.listed)),
        marks(unary + 32 * head.unary_words),
        lows(marks + (head.has_marks ? small : 0)),
        suffixes(lows + head.listed * low_bits) {}
};

// Writing

/// Of a tile, or of its strands before some one.
struct change_counts {
  u32 small;
  u32 small_changes;
  u32 changes;
  u32 length_bits;
  u32 suffix_bits;

  template <class Word>
  WARPPACK_HOST_DEVICE void add(change_code<Word> code) {
    length_bits += code.length + 1;
    suffix_bits += code.suffix_bits;
  }

  WARPPACK_HOST_DEVICE u32 listed(bool has_marks) const {
    return changes - (has_marks ? small_changes : 0);
  }

  WARPPACK_HOST_DEVICE bool gains_from_marks(u32 places) const {
    return small + list_bits(places, listed(true)) < list_bits(places, changes);
  }
};

/// `put(position, bits)` ORs up to 32 bits into a tile of zeros.
template <class Word>
class tile_writer {
 public:
  /// `last_place` is that of the last listed change, or 0.
  WARPPACK_HOST_DEVICE tile_writer(change_counts all, bool has_marks, u32 last_place)
      : lengths_(all.listed(has_marks) +
                 (last_place >> low_bits_of(geometry<Word>::in_tile, all.listed(has_marks)))),
        head_{all.listed(has_marks), has_marks, ceil_div(lengths_ + all.length_bits, 32U)},
        parts_(head_, all.small),
        bytes_(all.changes == 0 ? 0 : 16 * ceil_div(parts_.suffixes + all.suffix_bits, 128U)) {}

  WARPPACK_HOST_DEVICE u32 bytes() const { return bytes_; }
  WARPPACK_HOST_DEVICE u32 head() const { return head_.word(); }

  /// Of a small element that changes, by its number among the small.
  template <class Put>
  WARPPACK_HOST_DEVICE void write_mark(u32 number, const Put& put) const {
    put(parts_.marks + number, 1);
  }

  template <class Put>
  WARPPACK_HOST_DEVICE void write_listed(u32 number, u32 place, const Put& put) const {
    put(parts_.unary + (place >> parts_.low_bits) + number, 1);
    put(parts_.lows + number * parts_.low_bits, place & ((1U << parts_.low_bits) - 1));
  }

  /// Counts the code into `before`.
  template <class Put>
  WARPPACK_HOST_DEVICE void write_code(change_code<Word> code, change_counts& before,
                                       const Put& put) const {
    put(parts_.unary + lengths_ + before.length_bits + code.length, 1);
    put_wide(parts_.suffixes + before.suffix_bits, code.suffix, put);
    before.add(code);
  }

 private:
  template <class Bits, class Put>
  WARPPACK_HOST_DEVICE static void put_wide(u32 position, Bits bits, const Put& put) {
    put(position, static_cast<u32>(bits));
    if (u64{bits} >> 32 != 0) put(position + 32, static_cast<u32>(u64{bits} >> 32));
  }

  u32 lengths_;  ///< Where they start in the unary part.
  tile_head head_;
  tile_parts<Word> parts_;
  u32 bytes_;
};

// Reading

/// `sound` says that the tile lies in the frame, with a size that suits its kind. A tile with no
/// changes has no bytes.
WARPPACK_HOST_DEVICE index_entry make_entry(const frame_plan& frame, u64 frame_bytes, u64 tile,
                                            u64 word_before, u64 word, u64 checksum) {
  index_entry entry = make_index_entry(frame, frame_bytes, tile, word_before, word, checksum);
  const auto [begin, end, kind] = entry.place;
  if (kind == static_cast<u32>(difference_tile::raw)) {
    entry.sound &= entry.size() == frame.raw_tile_bytes(frame.tiling.linear_run(tile).count);
  } else if (kind == static_cast<u32>(difference_tile::changes) && begin == end) {
    entry.sound = begin >= frame.first_tile_at && end <= frame_bytes && begin % 16 == 0;
  }
  return entry;
}

/// The index must lie in `bytes`.
inline index_entry read_entry(const frame_plan& frame, const std::byte* bytes, u64 size, u64 tile) {
  const std::byte* const at = bytes + index_entry_at(frame, tile);
  return make_entry(frame, size, tile, load_le<u64>(at - format::index_entry_bytes),
                    load_le<u64>(at), load_le<u64>(at + 8));
}

WARPPACK_HOST_DEVICE bool is_raw(const index_entry& entry) {
  return entry.place.pipeline == static_cast<u32>(difference_tile::raw);
}

/// Any tile with a sound head decodes to something, whatever its base. So a tile can be checked
/// without decoding it, and applying it in place cannot fail halfway. `Load` gives a word by its
/// number.
template <class Word, class Load>
class tile_reader {
 public:
  WARPPACK_HOST_DEVICE tile_reader(Load load, u32 bytes)
      : load_(load), words_(bytes / 4), head_(tile_head::from(word(0))) {}

  WARPPACK_HOST_DEVICE tile_head head() const { return head_; }
  WARPPACK_HOST_DEVICE bool is_sound() const {
    return head_.listed <= geometry<Word>::in_tile && head_.unary_words < greater(words_, 1U);
  }

  /// Past the part's end, all bits are set.
  WARPPACK_HOST_DEVICE u32 unary_word(u32 number) const {
    return number < head_.unary_words ? load_(1 + number) : ~0U;
  }

  /// Counts the zeros from `position` of the unary part on, and moves that past the next one.
  WARPPACK_HOST_DEVICE u32 take_unary(u32& position) const {
    const u32 start = position;
    u32 rest = unary_word(position / 32) >> position % 32;
    for (; rest == 0; rest = unary_word(position / 32)) position = (position | 31) + 1;
    position += bit_length(rest & -rest);
    return position - start - 1;
  }

  /// Of the listed change `number`, whose one in the unary part is at `position`.
  WARPPACK_HOST_DEVICE u32 listed_place(const tile_parts<Word>& parts, u32 number,
                                        u32 position) const {
    return (position - number) << parts.low_bits |
           bits<u32>(parts.lows + number * parts.low_bits, parts.low_bits);
  }

  /// The small elements whose marks, from `position` on, are set.
  WARPPACK_HOST_DEVICE element_set marked(element_set small, u32 position, u32 count) const {
    element_set set = 0;
    for (u64 marks = bits<u64>(position, count); marks != 0; marks >>= 1, small &= small - 1) {
      if (marks % 2 != 0) set |= small & -small;
    }
    return set;
  }

  /// Past the tile's end, all bits are zero.
  template <class Bits>
  WARPPACK_HOST_DEVICE Bits bits(u32 position, u32 count) const {
    const u32 first = position / 32;
    const u32 shift = position % 32;
    const u32 second = word(first + 1);
    auto value = static_cast<Bits>((u64{second} << 32 | word(first)) >> shift);
    if constexpr (sizeof(Bits) == 8) {
      if (shift + count > 64) value |= u64{word(first + 2)} << (64 - shift);
    }
    return count < 8 * sizeof(Bits) ? value & ((Bits{1} << count) - 1) : value;
  }

  /// The next change of `base`.
  WARPPACK_HOST_DEVICE Word take_value(const change_coder<Word>& coder, Word base, u32& in_unary,
                                       u32& in_suffixes) const {
    const u32 count = coder.suffix_bits(base, take_unary(in_unary));
    const Word value = coder.decode(base, count, bits<wide<Word>>(in_suffixes, count));
    in_suffixes += count;
    return value;
  }

 private:
  WARPPACK_HOST_DEVICE u32 word(u32 number) const { return number < words_ ? load_(number) : 0; }

  Load load_;
  u32 words_;
  tile_head head_;
};

}  // namespace warppack::engine::difference
