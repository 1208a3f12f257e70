// Both directions go in rounds: each thread takes a few bytes, and a scan places what they become.
#pragma once

#include "warppack/codecs/device.cuh"
#include "warppack/codecs/zero_runs/codec.hpp"
#include "warppack/simt/collectives.cuh"

namespace warppack::codecs::zero_runs {

/// A thread's 16 bytes of input, which start at `offset`. Masks have a bit for each byte. The run
/// before the first literal may be of any length. The digits of a later one take the places of its
/// first zeros, so that all bytes become symbols at once:
///
///   bytes    0 7 0 0 0 0 0 9 0
///   kept     . x x x . . . x .
///   symbols    8 0 1       10
struct piece {
  simt::words<4> bytes;
  u32 offset;
  u32 literals = 0;
  u32 tops = 0;
  u32 kept = 0;
  u32 ones = 0;  ///< The digits that are 1.

  WARPPACK_DEVICE piece(simt::words<4> loaded, u32 at) : bytes(loaded), offset(at) {
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) {
      literals |= nonzero_bytes(bytes.at[i]) << 4 * i;
      tops |= (nonzero_bytes(~bytes.at[i] & 0xfefefefe) ^ 15) << 4 * i;
    }
    kept = literals;
    if (literals != 0) count_later_runs();
  }

  /// Where the run after its last literal starts, or 0 if it has none.
  WARPPACK_DEVICE u32 end() const { return literals == 0 ? 0 : offset + bit_length(literals); }

  /// The length of the first run, given where that starts.
  WARPPACK_DEVICE u32 first_run(u32 start) const {
    return literals == 0 ? 0 : offset + simt::lowest_bit(literals) - start;
  }

  /// Writes all symbols but the first run's.
  WARPPACK_DEVICE void write_kept(std::byte* to) const {
    const u32 raised = (literals & ~tops) | ones;
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) {
      const auto as_bytes = [i](u32 mask) {
        return (mask >> 4 * i & 15) * 0x00204081 & 0x01010101;
      };
      const u32 symbols = (bytes.at[i] + as_bytes(raised)) | as_bytes(tops);
      WARPPACK_UNROLL
      for (u32 k = 0; k < 4; ++k) {
        if ((kept >> (4 * i + k) & 1) != 0) *to++ = static_cast<std::byte>(symbols >> 8 * k);
      }
    }
  }

  /// Enters the lowest bit of each top in `top_bits`, from bit `next` on.
  WARPPACK_DEVICE void write_tops(u32* top_bits, u32 next) const {
    WARPPACK_NO_UNROLL
    for (u32 left = tops; left != 0; left &= left - 1, ++next) {
      const u32 i = simt::lowest_bit(left);
      const u32 low = i < 8 ? bytes.at[0] : bytes.at[2];
      const u32 high = i < 8 ? bytes.at[1] : bytes.at[3];
      simt::atomic_or(top_bits + next / 32, simt::permute_bytes(low, high, i % 8) % 2 << next % 32);
    }
  }

 private:
  /// Counts the runs' lengths plus one in binary, all side by side.
  WARPPACK_DEVICE void count_later_runs() {
    const u32 zeros = ~literals & (0 - literals) & ((1U << bit_length(literals)) - 1);
    u32 growing = zeros & ~(zeros << 1);
    WARPPACK_UNROLL
    for (u32 count = 2; count < 16; ++count) {
      WARPPACK_UNROLL
      for (u32 place = 0; place < 3; ++place) {
        if (count == 2U << place) kept |= growing << place;
        if (count > 2U << place && count % (1U << place) == 0) ones ^= growing << place;
      }
      growing &= zeros >> (count - 1);
    }
  }
};

/// The last `end` other than 0 among the lower threads, or else `latest`, which then moves on to
/// the last of all. `board` has a word for each warp, and is free again after the next barrier.
WARPPACK_DEVICE u32 end_before(simt::block block, u32* board, u32 end, u32& latest) {
  const simt::warp warp;
  const auto max = [&](u32 value) { return ~warp.min(~value); };
  const u32 index = simt::warp_index(block);
  const u32 lower = warp.ballot(end != 0) & simt::lower_lanes(warp);
  const u32 in_warp = warp.shuffle(end, bit_length(lower | 1) - 1);
  if (warp.lane() == simt::warp_size - 1) board[index] = greater(end, in_warp);
  block.sync();
  const u32 of_warp = warp.lane() < simt::warp_count(block) ? board[warp.lane()] : 0;
  const u32 before_warp = greater(latest, max(warp.lane() < index ? of_warp : 0));
  latest = greater(latest, max(of_warp));
  return lower != 0 ? in_warp : before_warp;
}

struct counts {
  u32 symbols;
  u32 tops;
};

/// `symbols` may be the input: a round is in registers before it is written, and nothing grows.
template <class Block>
WARPPACK_DEVICE_COLD counts shorten(Block block, simt::flat_view input, std::byte* symbols,
                                    u32* top_bits, u32* boards) {
  for (u32 word = block.thread(); 32 * word < input.size; word += block.size()) top_bits[word] = 0;
  counts made{};
  u32 latest_end = 0;
  const auto load = [&](u32 first) {
    const u32 offset = first + 16 * block.thread();
    return offset < input.size ? simt::load_clipped<4>(input, offset) : simt::words<4>{};
  };
  simt::words<4> ahead = load(0);
  WARPPACK_NO_UNROLL
  for (u32 first = 0; first < input.size; first += 16 * block.size()) {
    const piece own(ahead, first + 16 * block.thread());
    ahead = load(first + 16 * block.size());
    const u32 run = own.first_run(end_before(block, boards, own.end(), latest_end));
    // Symbols in the low half and tops in the high, so that one scan places them.
    const simt::prefix placed = simt::exclusive_sum(
        block, boards + board_words,
        digits_in(run) + simt::popcount(own.kept) + (simt::popcount(own.tops) << 16));
    if (own.literals != 0) {
      std::byte* next = symbols + made.symbols + (placed.before & 0xffff);
      write_digits(next, run);
      own.write_kept(next);
      own.write_tops(top_bits, made.tops + (placed.before >> 16));
    }
    made = {made.symbols + (placed.total & 0xffff), made.tops + (placed.total >> 16)};
  }
  return made;
}

/// The place that a digit at `offset` has.
WARPPACK_DEVICE u32 place_at(simt::flat_view symbols, u32 offset) {
  u32 place = 0;
  WARPPACK_NO_UNROLL
  while (place < lesser(offset, last_place) &&
         static_cast<u32>(symbols.data[offset - place - 1]) < first_literal) {
    ++place;
  }
  return place;
}

template <class Block>
WARPPACK_DEVICE_COLD bool expand(Block block, simt::flat_view symbols, const std::byte* section,
                                 u32 section_bytes, simt::flat_view output, u32* boards) {
  constexpr u32 share = 8;
  // The first scan's barrier comes between these zeros and the literals.
  for (u32 offset = 16 * block.thread(); offset < output.size; offset += 16 * block.size()) {
    simt::store_clipped(output, offset, simt::words<4>{});
  }
  u32 made = 0;
  u32 tops = 0;
  WARPPACK_NO_UNROLL
  for (u32 first = 0; first < symbols.size; first += share * block.size()) {
    const u32 offset = first + share * block.thread();
    const u32 count = lesser(symbols.size - lesser(offset, symbols.size), share);
    const auto own = count == 0 ? simt::words<2>{} : simt::load_clipped<2>(symbols, offset);
    const u32 first_place = count == 0 ? 0 : place_at(symbols, offset);
    // Calls `visit(offset, symbol)` for each literal, and returns the length of all.
    const auto walk = [&](auto&& visit) {
      u64 length = 0;
      u32 place = first_place;
      WARPPACK_UNROLL
      for (u32 i = 0; i < share; ++i) {
        const u32 symbol = own.at[i / 4] >> i % 4 * 8 & 0xff;
        if (i >= count) break;
        if (symbol >= first_literal) visit(static_cast<u32>(length), symbol);
        length += symbol < first_literal ? zeros_of(symbol, place) : 1;
        place = symbol < first_literal ? place + 1 : 0;
      }
      return length;
    };

    u32 own_tops = 0;
    const u64 length = walk([&](u32, u32 symbol) { own_tops += symbol == top ? 1 : 0; });
    const simt::prefix placed = simt::exclusive_sum(block, boards, static_cast<u32>(length));
    const simt::prefix topped = section_bytes == 0
                                    ? simt::prefix{}
                                    : simt::exclusive_sum(block, boards + board_words, own_tops);
    // The sums may wrap, but not before the first thread that passes the end.
    const u32 start = made + placed.before;
    u32 next_top = tops + topped.before;
    if (!block.all(start + length <= output.size &&
                   ceil_div(next_top + own_tops, 8U) <= section_bytes)) {
      return false;
    }
    walk([&](u32 at, u32 symbol) {
      output.data[start + at] =
          static_cast<std::byte>(symbol == top ? top_literal(section, next_top++) : symbol - 1);
    });
    made += placed.total;
    tops += topped.total;
  }
  return section_bytes == ceil_div(tops, 8U);
}

struct device {
  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    const counts made =
        shorten(block, view_of(work.values), work.ports[0].data,
                reinterpret_cast<u32*>(memory.staging), reinterpret_cast<u32*>(memory.scratch));
    work.ports[0].size = made.symbols;
    return ceil_div(made.tops, 8U);
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* scratch) {
    return expand(block, view_of(work.ports[0]), section.data, section.size, view_of(work.values),
                  reinterpret_cast<u32*>(scratch));
  }
};

}  // namespace warppack::codecs::zero_runs
