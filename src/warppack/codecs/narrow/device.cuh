// Each warp has a share of the residuals. It first takes all for short, and counts the tails. Once
// the block knows where each warp's tails lie, it goes back for the long ones.
#pragma once

#include "warppack/codecs/field/share.cuh"
#include "warppack/codecs/narrow/codec.hpp"
#include "warppack/codecs/narrow/symbols.hpp"

namespace warppack::codecs::narrow {

/// The bit that each long one of four symbols has.
inline constexpr u32 long_bits = first_long * 0x01010101;

/// The sum of `tail_bytes_of` over four symbols. The products spread a bit, and add up the bytes.
WARPPACK_DEVICE u32 tail_bytes_in(u32 symbols) {
  const u32 is_long = (symbols & long_bits) >> 7;
  return ((symbols >> 4 & is_long * 7) + is_long) * 0x01010101 >> 24;
}

/// Where the tails of the caller's warp start, and how long all are. Has a barrier, and another
/// must come before `scratch` is used again.
WARPPACK_DEVICE simt::prefix place_tails(simt::block block, u32 own_bytes, std::byte* scratch) {
  const simt::prefix placed = simt::exclusive_sum(block, field::words_at<u32>(scratch), own_bytes);
  return {simt::warp{}.shuffle(placed.before, 0), placed.total};
}

/// Calls `visit(i, symbol, where its tail lies)` for the long symbols of a share whose tails start
/// at `tail`. A lane looks at 16, since few are long.
template <class Visit>
WARPPACK_DEVICE void for_each_long(field::share own, u8* symbols, u32 tail, Visit&& visit) {
  const simt::warp warp;
  const simt::flat_view view{reinterpret_cast<std::byte*>(symbols), own.end};
  WARPPACK_NO_UNROLL
  for (u32 first = own.begin; first < own.end; first += 16 * simt::warp_size) {
    const u32 i = first + 16 * warp.lane();
    const auto seen = i < own.end ? simt::load_clipped<4>(view, i) : simt::words<4>{};
    if (warp.ballot(((seen.at[0] | seen.at[1] | seen.at[2] | seen.at[3]) & long_bits) != 0) == 0) {
      continue;
    }
    u32 left = 0;
    u32 bytes = 0;
    WARPPACK_UNROLL
    for (u32 k = 0; k < 4; ++k) {
      left |= (seen.at[k] & long_bits) * 0x00204081 >> 28 << 4 * k;
      bytes += tail_bytes_in(seen.at[k]);
    }
    const u32 through = simt::inclusive_sum(warp, bytes);
    u32 at = tail + through - bytes;
    tail += warp.shuffle(through, simt::warp_size - 1);
    WARPPACK_NO_UNROLL
    for (; left != 0; left &= left - 1) {
      const u32 element = i + simt::lowest_bit(left);
      const u32 symbol = symbols[element];
      visit(element, symbol, at);
      at += tail_bytes_of(symbol);
    }
  }
}

/// Fills `symbols`, up to a multiple of 4, and returns what `place_tails` does.
template <field::home Home = field::home::shared, class Word>
WARPPACK_DEVICE simt::prefix split(simt::block block, const Word* residuals, u32 count, u8* symbols,
                                   std::byte* scratch) {
  u32 bytes = 0;
  field::share(block, count).for_each_quad<Home>(residuals, [&](u32 i, field::quad<Word> own) {
    Word any = 0;
    WARPPACK_UNROLL
    for (Word& word : own.at) any |= word = field::fold_sign(word);
    if (any >= first_long) {
      WARPPACK_UNROLL
      for (Word& word : own.at) {
        if (word >= first_long) word = static_cast<Word>(long_symbol(word));
      }
    }
    const auto pair = [&](u32 k) { return static_cast<u32>(own.at[k] + own.at[k + 1] * 0x100U); };
    const u32 four = pair(0) + pair(2) * 0x10000;
    if (any >= first_long) bytes += tail_bytes_in(four);
    if (i < count) *reinterpret_cast<u32*>(symbols + i) = four;
  });
  return place_tails(block, bytes, scratch);
}

/// Calls `put(offset, byte)` for the tails of the caller's warp, which start at `start`.
template <class Word, class Put>
WARPPACK_DEVICE void for_each_tail_byte(simt::block block, const Word* residuals, u32 count,
                                        u8* symbols, u32 start, Put&& put) {
  for_each_long({block, count}, symbols, start, [&](u32 i, u32 symbol, u32 at) {
    Word folded = field::fold_sign(residuals[i]);
    WARPPACK_NO_UNROLL
    for (const u32 end = at + tail_bytes_of(symbol); at < end; ++at, folded >>= 8) {
      put(at, static_cast<u32>(folded & 0xff));
    }
  });
}

/// Writes the section straight to its tile, padded. Has a barrier unless the section is empty.
template <class Word, class Writer>
WARPPACK_DEVICE void emit_tails(simt::block block, const Word* residuals, u32 count, u8* symbols,
                                u32 start, Writer& writer, section_place section) {
  if (section.size == 0) return;
  std::byte* const tile = writer.tile;
  if (const u32 at = section.size + block.thread(); at < format::padded(section.size)) {
    tile[section.offset + at] = {};
  }
  for_each_tail_byte(block, residuals, count, symbols, section.offset + start,
                     [&](u32 at, u32 byte) { tile[at] = static_cast<std::byte>(byte); });
  block.sync();  // The checksum takes whole words, whose bytes came from several threads.
  format::tile_reader<simt::alignment::unknown> written{tile, writer.checksum};
  field::cover_section(block, written, section);
  writer.checksum = written.checksum;
}

/// Returns false, in all threads, if the tails are not `tail_bytes` long. A barrier must come
/// before `scratch` is used again.
template <field::home Home = field::home::shared, class Word>
WARPPACK_DEVICE bool join(simt::block block, u8* symbols, u32 count, const std::byte* tails,
                          u32 tail_bytes, Word* residuals, std::byte* scratch) {
  const field::share own(block, count);
  u32 bytes = 0;
  own.for_each_quad<Home>(symbols, [&](u32 i, const field::quad<u8>& seen) {
    const auto four = field::bits_as<u32>(seen);
    field::quad<Word> made;
    WARPPACK_UNROLL
    for (u32 k = 0; k < 4; ++k)
      made.at[k] = field::unfold_sign(static_cast<Word>(four >> 8 * k & 0xff));
    field::store_quad(residuals, i, own.end, made);
    bytes += tail_bytes_in(four);
  });
  const simt::prefix placed = place_tails(block, bytes, scratch);
  if (placed.total != tail_bytes) return false;
  if (tail_bytes == 0) return true;
  for_each_long(own, symbols, placed.before, [&](u32 i, u32 symbol, u32 at) {
    residuals[i] = field::unfold_sign(join_tail<Word>(symbol, tails + at));
  });
  return true;
}

template <class Word>
WARPPACK_DEVICE_COLD u32 encode_stream(Word* residuals, stream port, device_memory memory) {
  u8* const symbols = field::words_at<u8>(port.data);
  const simt::prefix placed = split({}, residuals, port.size, symbols, memory.scratch);
  for_each_tail_byte({}, residuals, port.size, symbols, placed.before,
                     [&](u32 at, u32 byte) { memory.staging[at] = static_cast<std::byte>(byte); });
  return placed.total;
}

template <class Word>
WARPPACK_DEVICE_COLD bool decode_stream(stream symbols, const std::byte* tails, u32 tail_bytes,
                                        Word* residuals, std::byte* scratch) {
  return join({}, field::words_at<u8>(symbols.data), symbols.size, tails, tail_bytes, residuals,
              scratch);
}

struct device {
  static constexpr bool stages_its_section = true;

  WARPPACK_DEVICE static u32 encode(simt::block, step& work, device_memory memory) {
    work.ports[0].size = work.values.size / size_of(work.stage->input.type);
    return field::with_word(work.stage->input.type, [&]<class Word>(Word) {
      return encode_stream(field::words_at<Word>(work.values.data), work.ports[0], memory);
    });
  }

  template <class Reader>
  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, Reader& reader,
                                     section_place section, std::byte* scratch) {
    if (work.ports[0].size != work.values.size / size_of(work.stage->input.type)) return false;
    field::cover_section(block, reader, section);
    return field::with_word(work.stage->input.type, [&]<class Word>(Word) {
      return decode_stream(work.ports[0], reader.tile + section.offset, section.size,
                           field::words_at<Word>(work.values.data), scratch);
    });
  }
};

}  // namespace warppack::codecs::narrow
