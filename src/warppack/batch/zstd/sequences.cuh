// The sequences of a Zstd block: three FSE states that share one stream of bits, read backwards.
//
// Only the walk from state to state is serial. *Skimming* takes that walk and nothing else, and
// leaves a *checkpoint* before every fourth sequence. From those, each thread decodes its own four.
#pragma once

#include "warppack/batch/zstd/fse.cuh"
#include "warppack/batch/zstd/headers.cuh"
#include "warppack/codecs/matching/device_layout.hpp"

namespace warppack::batch::zstd {

namespace matching = codecs::matching;

/// In the order of their descriptions.
enum field : u8 { literal_field, offset_field, match_field };
inline constexpr u32 fields = 3;

enum table_mode : u8 { predefined_mode, single_mode, described_mode, repeat_mode };

WARPPACK_DEVICE u32 mode_of(u32 modes, u32 field) { return modes >> (6 - 2 * field) & 3; }

/// Of the three states, an offset and two lengths.
inline constexpr u32 most_sequence_bits = 9 + 8 + 9 + 31 + 16 + 16;

/// A match's length is less `shortest_match`. The digits are those of the symbols between the ones
/// that stand for themselves and the powers of two, lowest last.
WARPPACK_DEVICE fse_entry entry_of_symbol(u32 field, u32 symbol) {
  const auto digit = [](u64 digits, u32 index) {
    return static_cast<u32>(digits >> 4 * index & 15);
  };
  if (field == offset_field) return fse_entry::of_symbol(1, symbol);
  if (field == literal_field) {
    if (symbol < 16) return fse_entry::of_symbol(symbol, 0);
    if (symbol > 24) return fse_entry::of_symbol(1, symbol - 19);
    return fse_entry::of_symbol(digit(0x35476ba98, symbol - 16), digit(0x433221111, symbol - 16));
  }
  if (symbol < 32) return fse_entry::of_symbol(symbol, 0);
  if (symbol < 36) return fse_entry::of_symbol(symbol - 16, 1);
  if (symbol > 42) return fse_entry::of_symbol(1, symbol - 36);
  return fse_entry::of_symbol(digit(0x35476ba, symbol - 36), digit(0x5443322, symbol - 36));
}

/// `section` starts with the byte of modes. Reads the distributions that it has, and returns where
/// its bits start, or 0 if it is malformed.
WARPPACK_DEVICE u32 read_distributions(byte_string section, distribution (&into)[fields]) {
  const u32 modes = section.byte(0);
  u32 at = 1;
  WARPPACK_NO_UNROLL
  for (u32 field = 0; field < fields; ++field) {
    const u32 symbols = field == literal_field ? 36 : field == offset_field ? 32 : 53;
    const u32 mode = mode_of(modes, field);
    if (mode == described_mode) {
      if (!into[field].read(section, at, symbols, field == offset_field ? 8 : 9)) return 0;
    } else if (mode == single_mode) {
      if (section.byte(at) >= symbols) return 0;
      into[field].set_only(section.byte(at++));
    } else if (mode == predefined_mode) {
      const char* const digits = field == literal_field ? "432222222222211122222222232111110000"
                                 : field == offset_field
                                     ? "11111122211111111111111100000"
                                     : "14322222211111111111111111111111111111111111110000000";
      into[field].set(digits, field == offset_field ? 29 : symbols, field == offset_field ? 5 : 6);
    }
  }
  return modes % 4 == 0 && at < section.size ? at : 0;
}

/// Where a sequence starts: its states, and how many of the stream's bits lie below.
struct cursor {
  u32 states[fields];
  i32 place;
};

/// Four checkpoints of 6 bytes, since a place fits 22 bits.
struct alignas(8) checkpoint_row {
  static constexpr u32 count = 4;
  static constexpr u32 sequences = count * matching::sequences_per_thread;

  u32 heads[count];
  u16 tails[count];

  WARPPACK_DEVICE void set(u32 index, const cursor& at) {
    heads[index] = at.states[literal_field] + (at.states[match_field] << 9) +
                   (at.states[offset_field] << 18) + (static_cast<u32>(at.place) >> 16 << 26);
    tails[index] = static_cast<u16>(at.place);
  }

  WARPPACK_DEVICE cursor get(u32 index) const {
    const u32 head = heads[index];
    return {{head & 511, head >> 18 & 255, head >> 9 & 511},
            static_cast<i32>(head >> 26 << 16 | tails[index])};
  }
};

/// A stream's words in shared memory. Word n lies at `n & Mask`, so they may be a ring, whose last
/// two words are repeated before its first.
template <u32 Mask>
struct stream_words {
  const u32* words;
  u32 bias;  ///< Added to a place, gives its bit's number.

  WARPPACK_DEVICE const u32* word_with(u32 bit) const {
    return reinterpret_cast<const u32*>(reinterpret_cast<const std::byte*>(words) +
                                        (bit >> 3 & 4 * Mask));
  }

  /// The 32 bits from `place` up.
  WARPPACK_DEVICE u32 from(i32 place) const {
    const u32 bit = place + bias;
    const u32* const high = word_with(bit + 32);
    return simt::funnel_shift(high[-1], high[0], bit % 32);
  }

  WARPPACK_DEVICE u64 below(u32 bit) const {
    const u32* const high = word_with(bit);
    return u64{simt::funnel_shift(high[-1], high[0], bit % 32)} << 32 |
           simt::funnel_shift(high[-2], high[-1], bit % 32);
  }
};

using flat_words = stream_words<~0U>;

/// Lives in shared memory, and stays for the blocks that repeat a table.
class sequence_tables {
 public:
  WARPPACK_DEVICE void build(simt::warp warp, fse_builder& builder, u32 field,
                             const distribution& from) {
    if (warp.lane() == 0) table_bits_[field] = from.table_bits;
    builder.build(warp, from, entries_ + first_entry(field),
                  [field](u32 symbol) { return entry_of_symbol(field, symbol); });
  }

  /// Its place is negative if the stream is too short.
  WARPPACK_DEVICE cursor first_cursor(byte_string stream) const {
    cursor at{{}, backward_bits(stream)};
    WARPPACK_UNROLL
    for (u32 field = 0; field < fields; ++field) {
      at.place -= static_cast<i32>(table_bits_[field]);
      const u32 window = stream.word(at.place >> 3) >> (at.place & 7);
      at.states[field] = low_bits(window, table_bits_[field]);
    }
    return at;
  }

  /// Moves `at` past a row's sequences.
  template <class Words>
  WARPPACK_DEVICE checkpoint_row skim_row(Words bits, cursor& at) const {
    const cursor start = at;
    checkpoint_row row;
    u32 bit = simt::opaque(at.place + bits.bias);
    u32 widths = 0;
    // The 64 bits below are fetched beside the entries, and not after them. That is nearly twice as
    // fast, and right unless a sequence has more bits.
    WARPPACK_UNROLL
    for (u32 i = 0; i < checkpoint_row::sequences; ++i) {
      if (i % matching::sequences_per_thread == 0) row.set(i / matching::sequences_per_thread, at);
      const u64 window = bits.below(bit);
      const step next = step_at(at);
      const u32 width = next.all_bits();
      widths |= width;
      bit -= width;
      at.place = static_cast<i32>(bit - bits.bias);
      next.update(at, simt::shift_wide(window, 64 - width));
    }
    if (widths < 64) return row;

    at = start;
    WARPPACK_UNROLL
    for (u32 index = 0; index < checkpoint_row::count; ++index) {
      row.set(index, at);
      WARPPACK_NO_UNROLL
      for (u32 i = 0; i < matching::sequences_per_thread; ++i) {
        const step next = step_at(at);
        at.place -= static_cast<i32>(next.all_bits());
        next.update(at, bits.from(at.place));
      }
    }
    return row;
  }

  /// The offset is as the stream has it. After a block's last sequence no states follow.
  WARPPACK_DEVICE matching::sequence read(flat_words bits, cursor& at, bool is_last) const {
    const step next = step_at(at);
    at.place -= static_cast<i32>(next.offset.extra_bits());
    const u32 offset = next.offset.value(bits.from(at.place));
    at.place -= static_cast<i32>(next.match.extra_bits() + next.literals.extra_bits());
    const u32 lengths = bits.from(at.place);
    if (!is_last)
      at.place -= static_cast<i32>((next.literals + next.offset + next.match).state_bits());
    next.update(at, bits.from(at.place));
    return {0, next.literals.value(lengths),
            shortest_match + next.match.value(lengths >> next.literals.extra_bits()), offset};
  }

 private:
  struct step {
    fse_entry literals;
    fse_entry offset;
    fse_entry match;

    WARPPACK_DEVICE u32 all_bits() const { return (literals + offset + match).all_bits(); }

    /// The states' bits are the lowest of a sequence's, where `window` starts.
    WARPPACK_DEVICE void update(cursor& at, u32 window) const {
      at.states[offset_field] = offset.next_state(window);
      at.states[match_field] = match.next_state(window >> offset.state_bits());
      at.states[literal_field] = literals.next_state(window >> (offset + match).state_bits());
    }
  };

  WARPPACK_DEVICE static constexpr u32 first_entry(u32 field) {
    return field == literal_field ? 0 : field == offset_field ? 512 : 768;
  }

  WARPPACK_DEVICE step step_at(const cursor& at) const {
    const auto entry = [&](u32 field) { return (entries_ + first_entry(field))[at.states[field]]; };
    return {entry(literal_field), entry(offset_field), entry(match_field)};
  }

  fse_entry entries_[512 + 256 + 512];
  u32 table_bits_[fields];
};

}  // namespace warppack::batch::zstd
