// Writing the offsets as bit fields. A warp has a group in its registers, with a quad of each row
// to a lane, and packs it over the elements that it has read.
#pragma once

#include "warppack/codecs/bins/staged.cuh"

namespace warppack::codecs::bins {

inline constexpr u32 group_rows = group_size / field::row_elements;

/// A warp's run of whole groups. Those that code the symbols' streams meanwhile have none, if they
/// are few.
struct group_share {
  u32 begin;
  u32 end;

  WARPPACK_DEVICE group_share(simt::block block, u32 count, u32 streams) {
    const u32 spared = 2 * streams <= simt::warp_count(block) ? streams : 0;
    const u32 length = align_up<group_size>(ceil_div(count, simt::warp_count(block) - spared));
    const u32 own = simt::warp_index(block);
    begin = own < spared ? count : lesser((own - spared) * length, count);
    end = lesser(begin + length, count);
  }
};

/// Where a lane's quads start among the bits of their group.
struct quad_places {
  u32 starts[group_rows];
  u32 group_bits = 0;

  WARPPACK_DEVICE quad_places(simt::warp warp, const u32 (&quad_bits)[group_rows]) {
    // Two rows share a word, and so a scan.
    const u32 pairs[] = {quad_bits[0] | quad_bits[1] << 16, quad_bits[2] | quad_bits[3] << 16};
    u32 through[] = {pairs[0], pairs[1]};
    simt::inclusive_sums(warp, through);
    WARPPACK_UNROLL
    for (u32 row = 0; row < group_rows; ++row) {
      const auto half = [&](u32 pair) { return pair >> 16 * (row % 2) & 0xffff; };
      starts[row] = group_bits + half(through[row / 2] - pairs[row / 2]);
      group_bits += half(warp.shuffle(through[row / 2], simt::warp_size - 1));
    }
  }

  WARPPACK_DEVICE u32 words() const { return ceil_div(group_bits, 32U); }
};

/// Appends a lane's fields. It stores each word that one of them completes, but without what lower
/// lanes have in it.
class field_writer {
 public:
  WARPPACK_DEVICE field_writer(u32* words, u32 at) : word_(words + at / 32), used_(at % 32) {}

  /// Of up to 32 bits.
  WARPPACK_DEVICE void append(u32 value, u32 bits) {
    const u64 placed = u64{value} << used_;
    open_ |= static_cast<u32>(placed);
    used_ += bits;
    if (used_ >= 32) {
      *word_++ = open_;
      open_ = static_cast<u32>(placed >> 32);
    }
    used_ %= 32;
  }

  /// The lane's bits in the word that it leaves open.
  WARPPACK_DEVICE u32 open_bits() const { return open_; }

 private:
  u32* word_;
  u32 used_;
  u32 open_ = 0;
};

/// A lane's part of a group.
template <class Word>
struct held_offsets {
  field::quad<Word> rows[group_rows];
  u32 lengths[group_rows];  ///< A byte for each offset.

  WARPPACK_DEVICE u32 length(u32 row, u32 k) const {
    return simt::permute_bytes(lengths[row], 0, 0x4440 + k);
  }

  WARPPACK_DEVICE u32 quad_bits(u32 row) const {
    const u32 halves = (lengths[row] + (lengths[row] >> 8)) & 0x00ff00ff;
    return (halves + (halves >> 16)) & 0xffff;
  }

  /// The lane's first element is at `start`. Those from `end` on have no bits.
  template <bool IsWhole>
  WARPPACK_DEVICE void find(const Word* values, const u8* symbols, u32 start, u32 end,
                            const bin<Word>* table, const alphabet<Word>& bins) {
    u32 fours[group_rows];
    WARPPACK_UNROLL
    for (u32 row = 0; row < group_rows; ++row) {
      const u32 skipped = row * field::row_elements;
      rows[row] = IsWhole ? *reinterpret_cast<const field::quad<Word>*>(values + start + skipped)
                          : field::load_quad(values, start + skipped, end);
      fours[row] = IsWhole || start + skipped < end
                       ? *reinterpret_cast<const u32*>(symbols + start + skipped)
                       : 0;
    }
    WARPPACK_UNROLL
    for (u32 row = 0; row < group_rows; ++row) {
      lengths[row] = 0;
      WARPPACK_UNROLL
      for (u32 k = 0; k < 4; ++k) {
        const bool is_there = IsWhole || start + row * field::row_elements + k < end;
        const bin<Word> its = is_there ? *simt::index_by_byte(table, fours[row], k) : bin<Word>{};
        rows[row].at[k] = bins.offset_in(its, rows[row].at[k]);
        lengths[row] += static_cast<u32>(its.bits) << 8 * k;
      }
    }
  }

  /// Two 16-bit offsets move as one field, and a 64-bit one as two.
  WARPPACK_DEVICE void append_quad(u32 row, field_writer& out) const {
    const Word(&own)[4] = rows[row].at;
    WARPPACK_UNROLL
    for (u32 k = 0; k < 4; k += sizeof(Word) == 2 ? 2 : 1) {
      const u32 bits = length(row, k);
      if constexpr (sizeof(Word) == 2) {
        out.append(own[k] | u32{own[k + 1]} << bits, bits + length(row, k + 1));
      } else if constexpr (sizeof(Word) == 4) {
        out.append(own[k], bits);
      } else {
        out.append(static_cast<u32>(own[k]), lesser(bits, 32U));
        out.append(static_cast<u32>(own[k] >> 32), greater(bits, 32U) - 32);
      }
    }
  }

  /// Returns how many words they take.
  WARPPACK_DEVICE u32 count_words(simt::warp warp) const {
    return ceil_div(warp.sum(quad_bits(0) + quad_bits(1) + quad_bits(2) + quad_bits(3)), 32U);
  }

  /// The same, and writes them.
  WARPPACK_DEVICE u32 pack(simt::warp warp, u32* words) const {
    const u32 bits[] = {quad_bits(0), quad_bits(1), quad_bits(2), quad_bits(3)};
    const quad_places places(warp, bits);
    if (places.group_bits == 0) return 0;
    warp.sync();  // All lanes have read their elements.
    // No field completes the last word.
    if (warp.lane() == 0 && places.group_bits % 32 != 0) words[places.group_bits / 32] = 0;
    u32 open_bits[group_rows];
    WARPPACK_UNROLL
    for (u32 row = 0; row < group_rows; ++row) {
      field_writer out(words, places.starts[row]);
      append_quad(row, out);
      open_bits[row] = out.open_bits();
    }
    warp.sync();
    WARPPACK_UNROLL
    for (u32 row = 0; row < group_rows; ++row) {
      if (open_bits[row] != 0)
        simt::atomic_or(words + (places.starts[row] + bits[row]) / 32, open_bits[row]);
    }
    return places.words();
  }
};

/// Stages how many words the offsets of the warp's share take. If it `Packs`, they replace the
/// start of the share. A barrier must have followed `find_symbols`.
template <bool Packs, class Word>
WARPPACK_DEVICE void find_offsets(simt::block block, group_share own, const step& work,
                                  device_memory memory) {
  const simt::warp warp;
  const staged<Word> from(*work.stage, memory.staging);
  const alphabet<Word> bins(from.chosen(), work.stage->input.type);
  const bin<Word>* const table = table_after<Word>(*reinterpret_cast<tally*>(memory.scratch));
  Word* const values = field::words_at<Word>(work.values.data);
  u32 words = 0;
  WARPPACK_NO_UNROLL
  for (u32 first = own.begin; first < own.end; first += group_size) {
    const u32 start = first + 4 * warp.lane();
    held_offsets<Word> held;
    if (first + group_size <= own.end) {
      held.template find<true>(values, from.symbols(), start, own.end, table, bins);
    } else {
      held.template find<false>(values, from.symbols(), start, own.end, table, bins);
    }
    words += Packs ? held.pack(warp, reinterpret_cast<u32*>(values + own.begin) + words)
                   : held.count_words(warp);
  }
  if (warp.lane() == 0) from.warp_words()[block.thread() / simt::warp_size] = words;
}

/// Has a warp write `count` packed words at `offset` of the tile, in vectors as far as that allows.
WARPPACK_DEVICE void emit_words(simt::warp warp, const u32* words, u32 count, any_writer& writer,
                                u32 offset) {
  const u32 begin = lesser((0 - offset / 4) % 4, count);
  const u32 end = begin + (count - begin) / 4 * 4;
  if (const u32 edge = warp.lane() < begin ? warp.lane() : end + warp.lane() - begin; edge < count)
    writer.write(offset + 4 * edge, simt::words<1>{words[edge]});
  WARPPACK_UNROLL_BY(2)
  for (u32 i = begin + 4 * warp.lane(); i < end; i += 4 * simt::warp_size)
    writer.write(offset + 4 * i,
                 simt::words<4>{words[i], words[i + 1], words[i + 2], words[i + 3]});
}

}  // namespace warppack::codecs::bins
