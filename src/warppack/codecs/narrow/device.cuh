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

/// Turns symbols back into residuals, which may lie over them. So it goes from the end in rounds,
/// and in each the block reads all symbols before it writes a residual.
template <class Word>
class joiner {
 public:
  WARPPACK_DEVICE joiner(stored_section tails, Word* residuals, u32 count)
      : tails_(tails), residuals_(residuals), count_(count) {}

  /// Returns false, in all threads, if the symbols' tails do not fill the section.
  WARPPACK_DEVICE bool run(simt::block block, const u8* symbols, std::byte* scratch) const {
    const simt::warp warp;
    const u32 round_size = simt::warp_count(block) * rows_held * field::row_elements;
    u32 tails_left = tails_.size;
    WARPPACK_NO_UNROLL
    for (u32 round = ceil_div(count_, round_size); round-- > 0;) {
      const field::share own(block, lesser(count_ - round * round_size, round_size));
      const u32 end = round * round_size + own.end;
      u32 first = round * round_size + own.begin;
      u32 fours[rows_held];
      const u32 bytes = load_rows(symbols, first + 4 * warp.lane(), end, fours);
      const simt::prefix placed =
          place_tails(block, bytes, scratch + round % 2 * field::scratch_bytes / 2);
      if (placed.total > tails_left) return false;
      tails_left -= placed.total;
      u32 tail = tails_left + placed.before;
      WARPPACK_NO_UNROLL
      for (; first < end; first += rows_at_once * field::row_elements) {
        join_rows(first, end, fours, tail);
        WARPPACK_UNROLL
        for (u32 row = rows_at_once; row < rows_held; ++row) fours[row - rows_at_once] = fours[row];
      }
    }
    return tails_left == 0;
  }

 private:
  static constexpr u32 rows_held = 16;
  static constexpr u32 rows_at_once = 4;

  /// Gives zeros from `end` on, and returns the length of the tails. Streams are padded.
  WARPPACK_DEVICE static u32 load_rows(const u8* symbols, u32 i, u32 end, u32 (&fours)[rows_held]) {
    u32 all = 0;
    WARPPACK_UNROLL
    for (u32 row = 0; row < rows_held; ++row) {
      const u32 ahead = row * field::row_elements;
      fours[row] = i + ahead < end ? *reinterpret_cast<const u32*>(symbols + i + ahead) : 0;
    }
    if (end % 4 != 0) {
      WARPPACK_UNROLL
      for (u32 row = 0; row < rows_held; ++row) {
        if (i + row * field::row_elements == end / 4 * 4) fours[row] &= ~(~0U << end % 4 * 8);
      }
    }
    WARPPACK_UNROLL
    for (const u32 four : fours) all |= four;
    u32 bytes = 0;
    if ((all & long_bits) == 0) return bytes;
    WARPPACK_UNROLL
    for (const u32 four : fours) bytes += tail_bytes_in(four);
    return bytes;
  }

  /// The first few of `fours`, from element `first` on. `tail` moves past their tails.
  WARPPACK_DEVICE void join_rows(u32 first, u32 end, const u32* fours, u32& tail) const {
    const simt::warp warp;
    const u32 i = first + 4 * warp.lane();
    if (!joins_all()) {
      store_as_short(first, end, fours);
      u32 all = 0;
      WARPPACK_UNROLL
      for (u32 row = 0; row < rows_at_once; ++row) all |= fours[row];
      if (warp.ballot((all & long_bits) != 0) == 0) return;
    }
    WARPPACK_NO_UNROLL
    for (u32 row = 0; row < rows_at_once; ++row) {
      const u32 four =
          row < 2 ? (row == 0 ? fours[0] : fours[1]) : (row == 2 ? fours[2] : fours[3]);
      if (!joins_all() && warp.ballot((four & long_bits) != 0) == 0) continue;
      const u32 through = simt::inclusive_sum(warp, tail_bytes_in(four));
      const u32 own = i + row * field::row_elements;
      const u32 at = tail + through - tail_bytes_in(four);
      joins_all() ? field::store_quad(residuals_, own, end, as_any(four, at))
                  : correct_long(own, four, at);
      tail += warp.shuffle(through, simt::warp_size - 1);
    }
  }

  WARPPACK_DEVICE void store_as_short(u32 first, u32 end, const u32* fours) const {
    const u32 i = first + 4 * simt::warp{}.lane();
    if (first + rows_at_once * field::row_elements <= end) {
      WARPPACK_UNROLL
      for (u32 row = 0; row < rows_at_once; ++row)
        reinterpret_cast<field::quad<Word>*>(residuals_ + i)[row * simt::warp_size] =
            as_short(fours[row]);
    } else {
      WARPPACK_UNROLL
      for (u32 row = 0; row < rows_at_once; ++row)
        field::store_quad(residuals_, i + row * field::row_elements, end, as_short(fours[row]));
    }
  }

  /// Unfolds all four in one word.
  WARPPACK_DEVICE static field::quad<Word> as_short(u32 four) {
    const u32 unfolded = (four >> 1 & 0x7f7f7f7f) ^ (four & 0x01010101) * 0xff;
    field::quad<Word> made;
    WARPPACK_UNROLL
    for (u32 k = 0; k < 4; ++k) made.at[k] = static_cast<Word>(simt::signed_byte(unfolded, k));
    return made;
  }

  /// Their tails start at `at`.
  WARPPACK_DEVICE field::quad<Word> as_any(u32 four, u32 at) const {
    field::quad<Word> made;
    WARPPACK_UNROLL
    for (u32 k = 0; k < 4; ++k) {
      const u32 symbol = four >> 8 * k & 0xff;
      made.at[k] = field::unfold_sign(load_folded<Word>(symbol, words(), at));
      at += tail_bytes_of(symbol);
    }
    return made;
  }

  /// Of the four at `i`, whose tails start at `at`.
  WARPPACK_DEVICE void correct_long(u32 i, u32 four, u32 at) const {
    WARPPACK_NO_UNROLL
    for (u32 left = four & long_bits; left != 0; left &= left - 1) {
      const u32 k = simt::lowest_bit(left) / 8;
      const u32 symbol = four >> 8 * k & 0xff;
      residuals_[i + k] =
          field::unfold_sign(has_words() ? load_folded<Word>(symbol, words(), at)
                                         : join_tail<Word>(symbol, tails_.data + at));
      at += tail_bytes_of(symbol);
    }
  }

  /// Whole words around a tail lie inside the frame only if that is aligned.
  WARPPACK_DEVICE bool has_words() const { return is_aligned(tails_.data, 4); }
  WARPPACK_DEVICE bool joins_all() const {
    return has_words() && are_tails_common(tails_.size, count_);
  }
  WARPPACK_DEVICE const u32* words() const { return reinterpret_cast<const u32*>(tails_.data); }

  stored_section tails_;
  Word* residuals_;
  u32 count_;
};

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
           joiner<Word>(section, field::words_at<Word>(work.values.data), work.ports[0].size)
               .run(block, field::words_at<u8>(work.ports[0].data), scratch);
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
