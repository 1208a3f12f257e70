// Writing the offsets as bit fields. A lane has a quad of each row, and a scan over the warp places
// them.
#pragma once

#include "warppack/codecs/bins/symbols.cuh"

namespace warppack::codecs::bins {

/// Two 16-bit offsets move as one field, and a 64-bit one as two.
struct bit_field {
  u32 value;
  u32 bits;  ///< Up to 32.
};

template <class Word>
inline constexpr u32 fields_in_quad = sizeof(Word);

template <class Word>
WARPPACK_DEVICE void cut_into_fields(const Word (&offsets)[4], const u32 (&bits)[4],
                                     bit_field (&fields)[fields_in_quad<Word>]) {
  WARPPACK_UNROLL
  for (u32 k = 0; k < 4; ++k) {
    if constexpr (sizeof(Word) == 2) {
      if (k % 2 == 0)
        fields[k / 2] = {offsets[k] | u32{offsets[k + 1]} << bits[k], bits[k] + bits[k + 1]};
    } else if constexpr (sizeof(Word) == 4) {
      fields[k] = {offsets[k], bits[k]};
    } else {
      fields[2 * k] = {static_cast<u32>(offsets[k]), lesser(bits[k], 32U)};
      fields[2 * k + 1] = {static_cast<u32>(offsets[k] >> 32), greater(bits[k], 32U) - 32};
    }
  }
}

/// Has the block write the offsets at `offset` of the tile, padded. A row's fields meet in the
/// warp's buffer, whose whole words then go out.
template <class Word>
WARPPACK_DEVICE void emit_offsets(simt::block block, const step& work, staged<Word> from,
                                  any_writer& writer, u32 offset) {
  const simt::warp warp;
  const head chosen = from.chosen();
  if (warp.shuffle(chosen.words, 0) == 0) return;
  field::pad_section(block, writer, {offset, 4 * chosen.words});
  const alphabet<Word> bins(chosen, work.stage->input.type);
  const Word* const values = field::words_at<Word>(work.values.data);
  const group_share own(block, work.values.size / u32{sizeof(Word)});
  u32* const row = from.row_of(simt::warp_index(block));
  for (u32 word = warp.lane(); word < from.layout.row_words; word += simt::warp_size) row[word] = 0;
  offset += 4 * from.first_words()[simt::warp_index(block)];
  u32 carried_bits = 0;
  warp.sync();

  WARPPACK_NO_UNROLL
  for (u32 first = own.begin; first < own.end; first += field::row_elements) {
    const u32 i = first + 4 * warp.lane();
    const field::quad<Word> quad = field::load_quad(values, i, own.end);
    const u32 four = i < own.end ? *reinterpret_cast<const u32*>(from.symbols() + i) : 0;
    Word offsets[4];
    u32 bits[4];
    WARPPACK_UNROLL
    for (u32 k = 0; k < 4; ++k) {
      const bin<Word> its = i + k < own.end ? from.table()[four >> 8 * k & 0xff] : bin<Word>{};
      offsets[k] = bins.offset_in(its, quad.at[k]);
      bits[k] = static_cast<u32>(its.bits);
    }
    const u32 own_bits = bits[0] + bits[1] + bits[2] + bits[3];
    const u32 through = carried_bits + simt::inclusive_sum(warp, own_bits);
    bit_field fields[fields_in_quad<Word>];
    cut_into_fields(offsets, bits, fields);
    u32 at = through - own_bits;
    WARPPACK_UNROLL
    for (const bit_field part : fields) {
      const u64 placed = u64{part.value} << at % 32;
      if (static_cast<u32>(placed) != 0) simt::atomic_or(row + at / 32, static_cast<u32>(placed));
      if (placed >> 32 != 0) simt::atomic_or(row + at / 32 + 1, static_cast<u32>(placed >> 32));
      at += part.bits;
    }

    const u32 next = first + field::row_elements;
    u32 all_bits = warp.shuffle(through, simt::warp_size - 1);
    if (next % group_size == 0 || next >= own.end) all_bits = align_up<32>(all_bits);
    const u32 whole = all_bits / 32;
    carried_bits = all_bits % 32;
    warp.sync();
    const u32 carried = row[whole];
    warp.sync();
    WARPPACK_NO_UNROLL
    for (u32 word = warp.lane(); word <= whole; word += simt::warp_size) {
      if (word < whole) writer.write(offset + 4 * word, simt::words<1>{row[word]});
      row[word] = word == 0 ? carried : 0;
    }
    offset += 4 * whole;
    warp.sync();
  }
}

}  // namespace warppack::codecs::bins
