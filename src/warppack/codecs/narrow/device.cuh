// Each warp has a share of the residuals. It first takes all for short, and counts the tails. Once
// the block knows where each warp's tails lie, it goes back for the long ones. Where those are
// common, a decoder only counts at first.
#pragma once

#include "warppack/codecs/field/share.cuh"
#include "warppack/codecs/narrow/codec.hpp"
#include "warppack/codecs/narrow/symbols.hpp"
#include "warppack/simt/copy.cuh"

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
/// at `tail`. A lane looks at 16, for when few are long.
template <class Visit>
WARPPACK_DEVICE void for_each_rare_long(field::share own, u8* symbols, u32 tail, Visit&& visit) {
  const simt::warp warp;
  const simt::flat_view view{reinterpret_cast<std::byte*>(symbols), own.end};
  constexpr u32 stride = 16 * simt::warp_size;
  const auto load = [&](u32 i) {
    return i < own.end ? simt::load_clipped<4>(view, i) : simt::words<4>{};
  };
  auto ahead = load(own.begin + 16 * warp.lane());
  WARPPACK_NO_UNROLL
  for (u32 first = own.begin; first < own.end; first += stride) {
    const u32 i = first + 16 * warp.lane();
    const auto seen = ahead;
    ahead = load(i + stride);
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

/// Calls `visit(i, the four symbols at i, where their tails start)` for each quad of such a share.
/// Unrolled, it would wait longer for its instructions than it does for its data.
template <class Visit>
WARPPACK_DEVICE void for_each_four(field::share own, u8* symbols, u32 tail, Visit&& visit) {
  const simt::warp warp;
  WARPPACK_NO_UNROLL
  for (u32 first = own.begin; first < own.end; first += field::row_elements) {
    const u32 i = first + 4 * warp.lane();
    const auto four = field::bits_as<u32>(field::load_quad(symbols, i, own.end));
    const u32 through = simt::inclusive_sum(warp, tail_bytes_in(four));
    visit(i, four, tail + through - tail_bytes_in(four));
    tail += warp.shuffle(through, simt::warp_size - 1);
  }
}

WARPPACK_DEVICE bool are_tails_common(u32 tail_bytes, u32 count) { return tail_bytes > count / 4; }

/// Any symbol's folded residual, from the aligned words around byte `at`, with no branch. Those
/// that hold none of its tail are not read.
template <class Word>
WARPPACK_DEVICE Word load_folded(u32 symbol, const u32* tails, u32 at) {
  const u32 bytes = tail_bytes_of(symbol);
  const u32* const around = tails + at / 4;
  const u32 end = at % 4 + bytes;
  const u32 top = bytes == 0 ? symbol : symbol % 16;
  const u32 second = end > 4 ? around[1] : 0;
  const u32 low = simt::funnel_shift(bytes != 0 ? around[0] : 0, second, 8 * (at % 4));
  if constexpr (sizeof(Word) == 8) {
    const u32 high = simt::funnel_shift(second, end > 8 ? around[2] : 0, 8 * (at % 4));
    const u64 unit = u64{1} << 4 * bytes << 4 * bytes;
    return ((u64{high} << 32 | low) & (unit - 1)) + top * unit;
  } else {
    const u32 unit = simt::shift_out(1, 8 * bytes);
    return static_cast<Word>((low & (unit - 1)) + top * unit);
  }
}

/// Fills `symbols`, up to a multiple of 4, and returns what `place_tails` does.
template <field::home Home, class Word>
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

/// Returns false, in all threads, if the tails are not `tail_bytes` long. A barrier must come
/// before `scratch` is used again.
template <field::home Home, class Word>
WARPPACK_DEVICE bool join(simt::block block, u8* symbols, u32 count, const std::byte* tails,
                          u32 tail_bytes, Word* residuals, std::byte* scratch) {
  const field::share own(block, count);
  // Whole words around a tail lie inside the frame only if that is aligned.
  const bool has_words = is_aligned(tails, 4);
  const auto* const words = reinterpret_cast<const u32*>(tails);
  const bool joins_all = simt::warp{}.ballot(has_words && are_tails_common(tail_bytes, count)) != 0;
  const auto store = [&](u32 i, u32 four, auto folded_of) {
    field::quad<Word> made;
    WARPPACK_UNROLL
    for (u32 k = 0; k < 4; ++k) made.at[k] = field::unfold_sign(folded_of(four >> 8 * k & 0xff));
    field::store_quad(residuals, i, own.end, made);
  };
  u32 bytes = 0;
  own.for_each_quad<Home>(symbols, [&](u32 i, const field::quad<u8>& seen) {
    const auto four = field::bits_as<u32>(seen);
    if (!joins_all) store(i, four, [](u32 symbol) { return static_cast<Word>(symbol); });
    bytes += tail_bytes_in(four);
  });
  const simt::prefix placed = place_tails(block, bytes, scratch);
  if (placed.total != tail_bytes) return false;
  if (joins_all) {
    for_each_four(own, symbols, placed.before, [&](u32 i, u32 four, u32 at) {
      store(i, four, [&](u32 symbol) {
        const Word folded = load_folded<Word>(symbol, words, at);
        at += tail_bytes_of(symbol);
        return folded;
      });
    });
  } else if (tail_bytes != 0) {
    for_each_rare_long(own, symbols, placed.before, [&](u32 i, u32 symbol, u32 at) {
      residuals[i] = field::unfold_sign(has_words ? load_folded<Word>(symbol, words, at)
                                                  : join_tail<Word>(symbol, tails + at));
    });
  }
  return true;
}

/// The tails go straight from the residuals to the tile. Staging has where each warp's start.
template <class Word, field::home Home>
struct coder {
  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    const u32 count = work.ports[0].size = work.values.size / u32{sizeof(Word)};
    const simt::prefix tails = split<Home>(block, field::words_at<Word>(work.values.data), count,
                                           field::words_at<u8>(work.ports[0].data), memory.scratch);
    if (simt::warp{}.lane() == 0) {
      field::words_at<u32>(memory.staging)[block.thread() / simt::warp_size] = tails.before;
    }
    return tails.total;
  }

  WARPPACK_DEVICE static void emit(simt::block block, const step& work, std::byte* staging,
                                   any_writer& writer, section_place section) {
    if (section.size == 0) return;
    const Word* const residuals = field::words_at<Word>(work.values.data);
    std::byte* const tails = writer.tile + section.offset;
    const u32 start = field::words_at<u32>(staging)[simt::warp_index(block)];
    u8* const symbols = field::words_at<u8>(work.ports[0].data);
    const u32 count = work.ports[0].size;
    const field::share own(block, count);
    const auto put_tail = [&](Word residual, u32 symbol, u32& at) {
      Word folded = field::fold_sign(residual);
      WARPPACK_NO_UNROLL
      for (const u32 end = at + tail_bytes_of(symbol); at < end; ++at, folded >>= 8) {
        tails[at] = static_cast<std::byte>(folded);
      }
    };
    if (are_tails_common(section.size, count)) {
      for_each_four(own, symbols, start, [&](u32 i, u32 four, u32 at) {
        field::look_ahead<Home>(residuals, i + 1024, own.end);
        const field::quad<Word> loaded = field::load_quad(residuals, i, own.end);
        WARPPACK_UNROLL
        for (u32 k = 0; k < 4; ++k) put_tail(loaded.at[k], four >> 8 * k & 0xff, at);
      });
    } else {
      for_each_rare_long(own, symbols, start, [&](u32 i, u32 symbol, u32 at) {
        field::look_ahead<Home>(residuals, i + 1024, own.end);
        put_tail(residuals[i], symbol, at);
      });
    }
    writer.checksum.sum += field::finish_section(block, writer.tile, writer.checksum.kind, section);
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* scratch) {
    return work.ports[0].size == work.values.size / sizeof(Word) &&
           join<Home>(block, field::words_at<u8>(work.ports[0].data), work.ports[0].size,
                      section.data, section.size, field::words_at<Word>(work.values.data), scratch);
  }
};

struct device : field::by_word<coder> {
  WARPPACK_DEVICE static void emit(simt::block block, const step& work, std::byte* staging,
                                   any_writer& writer, section_place section) {
    field::with_word(work.stage->input.type, [&]<class Word>(Word) {
      coder<Word, field::home::any>::emit(block, work, staging, writer, section);
    });
  }
};

}  // namespace warppack::codecs::narrow
