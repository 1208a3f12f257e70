// Each thread has a share of the residuals. It first takes all for short, and then goes back for
// the long ones, which it has noted in a bit each.
#pragma once

#include "warppack/codecs/field/share.cuh"
#include "warppack/codecs/narrow/codec.hpp"
#include "warppack/codecs/narrow/symbols.hpp"

namespace warppack::codecs::narrow {

/// Calls `first(i, load(i))` for each element of the share, and then `second(i)`, in order, for
/// those where that returned true.
template <class Load, class First, class Second>
WARPPACK_DEVICE void sift(field::share own, Load load, First first, Second second) {
  constexpr u32 batch = 8;
  WARPPACK_NO_UNROLL
  for (u32 begin = own.begin; begin < own.end; begin += 32) {
    const u32 end = lesser(begin + 32, own.end);
    u32 noted = 0;
    u32 i = begin;
    WARPPACK_NO_UNROLL
    for (; i + batch <= end; i += batch) {
      decltype(load(0)) loaded[batch];
      WARPPACK_UNROLL
      for (u32 k = 0; k < batch; ++k) loaded[k] = load(i + k);
      u32 of_batch = 0;
      WARPPACK_UNROLL
      for (u32 k = 0; k < batch; ++k) of_batch |= first(i + k, loaded[k]) ? 1U << k : 0;
      noted |= of_batch << (i - begin);
    }
    WARPPACK_NO_UNROLL
    for (; i < end; ++i) noted |= first(i, load(i)) ? 1U << (i - begin) : 0;
    WARPPACK_NO_UNROLL
    for (; noted != 0; noted &= noted - 1) second(begin + simt::lowest_bit(noted));
  }
}

template <class Visit>
WARPPACK_DEVICE void for_each_long(field::share own, const u8* symbols, Visit visit) {
  sift(
      own, [&](u32 i) { return u32{symbols[i]}; },
      [](u32, u32 symbol) { return symbol >= first_long; }, visit);
}

/// Fills `symbols`, and leaves in `starts` where each thread's tails go. Returns the section's
/// size. Has a barrier after the symbols are written.
template <class Word>
WARPPACK_DEVICE u32 split(simt::block block, const Word* residuals, u32 count, u8* symbols,
                          u32* starts, std::byte* scratch) {
  u32 bytes = 0;
  sift(
      {block, count}, [&](u32 i) { return field::fold_sign(residuals[i]); },
      [&](u32 i, Word folded) {
        symbols[i] = static_cast<u8>(folded);
        return folded >= first_long;
      },
      [&](u32 i) {
        const u32 symbol = long_symbol(field::fold_sign(residuals[i]));
        symbols[i] = static_cast<u8>(symbol);
        bytes += tail_bytes_of(symbol);
      });
  const simt::prefix placed = simt::exclusive_sum(block, field::words_at<u32>(scratch), bytes);
  starts[block.thread()] = placed.before;
  return placed.total;
}

/// Writes the section, padded, and returns the thread's terms of the checksum.
template <class Word>
WARPPACK_DEVICE u64 emit_tails(simt::block block, const Word* residuals, u32 count,
                               const u32* starts, std::byte* tile, section_place section) {
  const u32 thread = block.thread();
  if (section.size + thread < format::padded(section.size)) {
    tile[section.offset + section.size + thread] = {};
  }
  if (starts[thread] == (thread + 1 < block.size() ? starts[thread + 1] : section.size)) return 0;
  format::partial_checksum checksum{true};
  u32 at = section.offset + starts[thread];
  sift(
      {block, count}, [&](u32 i) { return residuals[i]; },
      [](u32, Word residual) { return static_cast<Word>(residual + first_long / 2) >= first_long; },
      [&](u32 i) {
        Word folded = field::fold_sign(residuals[i]);
        WARPPACK_NO_UNROLL
        for (const u32 end = at + tail_bytes_of(long_symbol(folded)); at < end; ++at) {
          tile[at] = static_cast<std::byte>(folded);
          checksum.add(at, simt::words<1>{static_cast<u32>(folded & 0xff) << at % 4 * 8});
          folded >>= 8;
        }
      });
  return checksum.sum;
}

/// Returns false, in all threads, if the tails are not `tail_bytes` long. A barrier must come
/// before `scratch` is used again.
template <class Word>
WARPPACK_DEVICE bool join(simt::block block, const u8* symbols, u32 count, const std::byte* tails,
                          u32 tail_bytes, Word* residuals, std::byte* scratch) {
  const field::share own(block, count);
  u32 bytes = 0;
  sift(
      own, [&](u32 i) { return u32{symbols[i]}; },
      [&](u32 i, u32 symbol) {
        residuals[i] = field::unfold_sign(static_cast<Word>(symbol));
        return symbol >= first_long;
      },
      [&](u32 i) { bytes += tail_bytes_of(symbols[i]); });
  const simt::prefix placed = simt::exclusive_sum(block, field::words_at<u32>(scratch), bytes);
  if (placed.total != tail_bytes) return false;
  if (bytes == 0) return true;
  tails += placed.before;
  for_each_long(own, symbols, [&](u32 i) {
    const u32 symbol = symbols[i];
    residuals[i] = field::unfold_sign(join_tail<Word>(symbol, tails));
    tails += tail_bytes_of(symbol);
  });
  return true;
}

template <class Word>
WARPPACK_DEVICE_COLD u32 encode_stream(Word* residuals, stream symbols, device_memory memory) {
  return split({}, residuals, symbols.size, field::words_at<u8>(symbols.data),
               field::words_at<u32>(memory.staging), memory.scratch);
}

template <class Word>
WARPPACK_DEVICE_COLD u64 emit_stream(stream residuals, std::byte* staging, std::byte* tile,
                                     section_place section) {
  return emit_tails({}, field::words_at<Word>(residuals.data), residuals.size / u32{sizeof(Word)},
                    field::words_at<u32>(staging), tile, section);
}

template <class Word>
WARPPACK_DEVICE_COLD bool decode_stream(stream symbols, const std::byte* tails, u32 tail_bytes,
                                        Word* residuals, std::byte* scratch) {
  return join({}, field::words_at<u8>(symbols.data), symbols.size, tails, tail_bytes, residuals,
              scratch);
}

struct device {
  WARPPACK_DEVICE static u32 encode(simt::block, step& work, device_memory memory) {
    work.ports[0].size = work.values.size / size_of(work.stage->input.type);
    return field::with_word(work.stage->input.type, [&]<class Word>(Word) {
      return encode_stream(field::words_at<Word>(work.values.data), work.ports[0], memory);
    });
  }

  template <class Writer>
  WARPPACK_DEVICE static void emit(simt::block, const step& work, std::byte* staging,
                                   Writer& writer, section_place section) {
    writer.checksum.sum += field::with_word(work.stage->input.type, [&]<class Word>(Word) {
      return emit_stream<Word>(work.values, staging, writer.tile, section);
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
