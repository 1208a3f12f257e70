// A block chooses a tile's bins and common values, and gives each element its symbol.
#pragma once

#include "warppack/codecs/bins/codec.hpp"
#include "warppack/codecs/bins/device_layout.hpp"
#include "warppack/codecs/field/share.cuh"

namespace warppack::codecs::bins {

inline constexpr u32 group_rows = group_size / field::row_elements;

/// The parts of an encoder's staging.
template <class Word>
struct staged {
  std::byte* start;
  staging_layout layout;

  WARPPACK_DEVICE staged(const stage& self, std::byte* staging)
      : start(staging), layout(sizeof(Word), self.input.capacity / u32{sizeof(Word)}) {}

  WARPPACK_DEVICE head& chosen() const { return *reinterpret_cast<head*>(start); }
  WARPPACK_DEVICE u32* first_words() const {
    return field::words_at<u32>(start + layout.first_words);
  }
  WARPPACK_DEVICE bin<Word>* table() const {
    return field::words_at<bin<Word>>(start + layout.table);
  }
  WARPPACK_DEVICE u8* symbols() const { return field::words_at<u8>(start + layout.symbols); }
  WARPPACK_DEVICE u32* row_of(u32 warp) const {
    return field::words_at<u32>(start + layout.rows) + warp * layout.row_words;
  }
  /// The rows are free until the section is written.
  WARPPACK_DEVICE u32* bin_counts() const { return row_of(0); }
};

/// A warp's run of whole groups.
struct group_share {
  u32 begin;
  u32 end;

  WARPPACK_DEVICE group_share(simt::block block, u32 count) {
    const u32 length = align_up<group_size>(ceil_div(count, simt::warp_count(block)));
    begin = lesser(simt::warp_index(block) * length, count);
    end = lesser(begin + length, count);
  }
};

template <class Word>
WARPPACK_DEVICE head choose_bins(simt::warp warp, const Word* values, u32 count,
                                 const stage& self) {
  const u32 lane = warp.lane();
  const auto own = static_cast<Word>(values[sample_position(lane, count)] &
                                     ~alphabet<Word>::sign_bit_of(self.input.type));
  const auto at = [&](u32 sample) { return static_cast<Word>(warp.shuffle(own + 0U, sample)); };
  sampled_bins<Word, decltype(at)> sampled{at};
  if (finds_commons(self)) sampled.repeats = warp.ballot(sampled.is_repeat(lane, own));
  const u32 middle = warp.min(sampled.centre_offer(lane, own)) % bin_samples;
  const Word centre = at(middle);
  const u32 shift = warp.min(sampled.shift_offer(own, centre));
  return sampled.head_for(centre, shift, warp.min(sampled.grain_offer(lane, own, middle, centre)));
}

/// The slots must have been claimed. Ends with a barrier.
template <class Word>
WARPPACK_DEVICE void count_samples(simt::block block, const Word* values, u32 count,
                                   const alphabet<Word>& bins, tally& counted, u32* of_bin) {
  const auto for_own_samples = [&](auto visit) {
    WARPPACK_NO_UNROLL
    for (u32 sample = block.thread(), bit = 1; sample < tally::samples_in(count);
         sample += block.size(), bit *= 2) {
      visit(values[sample_position(sample, count)], bit);
    }
  };
  u32 like_owner = 0;
  for_own_samples([&](Word value, u32 bit) {
    const u32 owner = tally::owner_of(counted.of_slot[tally::slot_for(value)]);
    like_owner |= values[sample_position(owner, count)] == value ? bit : 0;
    simt::atomic_increment(&of_bin[bins.symbol_of(value)]);
  });
  block.sync();
  for_own_samples([&](Word value, u32 bit) {
    if ((like_owner & bit) != 0) simt::atomic_increment(&counted.of_slot[tally::slot_for(value)]);
  });
  block.sync();
}

/// Enters them in the table, leaves their symbols in their slots, and returns how many there are.
/// Ends with a barrier.
template <class Word>
WARPPACK_DEVICE u32 choose_commons(simt::block block, const Word* values, u32 count,
                                   const alphabet<Word>& bins, encode_scratch& scratch,
                                   staged<Word> to) {
  tally& counted = scratch.counted;
  count_samples(block, values, count, bins, counted, to.bin_counts());
  const u32 each = ceil_div(tally::slots, block.size());
  u32* const begin = counted.of_slot + lesser(block.thread() * each, tally::slots);
  u32* const end = counted.of_slot + lesser((block.thread() + 1) * each, tally::slots);
  // A saving takes the place of the count, and has as few bits.
  static_assert(tally::slots * 64 <= 1 << 16);
  WARPPACK_NO_UNROLL
  for (u32* slot = begin; slot != end; ++slot)
    *slot += tally::saving(*slot, values, count, bins, to.bin_counts()) - tally::count_of(*slot);

  u32 bar = tally::first_bar;
  simt::prefix placed;
  WARPPACK_NO_UNROLL
  for (;; bar = tally::next_bar(bar)) {
    u32 own = 0;
    for (const u32* slot = begin; slot != end; ++slot) own += tally::count_of(*slot) >= bar ? 1 : 0;
    placed = simt::exclusive_sum(block, scratch.sums, own);
    if (placed.total <= most_commons) break;
    block.sync();
  }
  u32 symbol = escape - placed.before;
  WARPPACK_NO_UNROLL
  for (u32* slot = begin; slot != end; ++slot) {
    const bool is_common = tally::count_of(*slot) >= bar;
    if (is_common) {
      const Word value = values[sample_position(tally::owner_of(*slot), count)];
      to.table()[--symbol] = {value, 0};
      simt::atomic_max(&scratch.common_bytes, bins.bytes_for_common(value));
    }
    *slot = is_common ? symbol : 0;
  }
  block.sync();
  return placed.total;
}

/// Fills the staged table and common values, and returns a head that lacks only its `words`. Ends
/// with a barrier.
template <class Word>
WARPPACK_DEVICE head choose_alphabet(simt::block block, const stage& self, const Word* values,
                                     u32 count, encode_scratch& scratch, staged<Word> to) {
  const bool wants_commons = finds_commons(self);
  if (wants_commons) {
    auto* const words = reinterpret_cast<u32*>(&scratch);
    for (u32 i = block.thread(); i < offsetof(encode_scratch, chosen) / 4; i += block.size())
      words[i] = 0;
    for (u32 i = block.thread(); i <= escape; i += block.size()) to.bin_counts()[i] = 0;
    for (u32 at = 16 * block.thread(); at < to.layout.first_words; at += 16 * block.size())
      simt::store(to.start + at, simt::words<4>{});
    block.sync();
    for (u32 sample = block.thread(); sample < tally::samples_in(count); sample += block.size()) {
      const u32 slot = tally::slot_for(values[sample_position(sample, count)]);
      simt::atomic_max(&scratch.counted.of_slot[slot], tally::claim(sample));
    }
  }
  if (simt::warp_index(block) == 0) {
    const head made = choose_bins({}, values, count, self);
    if (block.thread() == 0) scratch.chosen = made;
  }
  block.sync();

  head chosen = scratch.chosen;
  if (wants_commons) {
    chosen.commons = static_cast<u8>(
        choose_commons(block, values, count, alphabet<Word>(chosen, self.input.type), scratch, to));
    chosen.common_bytes = static_cast<u8>(scratch.common_bytes);
  }
  const alphabet<Word> bins(chosen, self.input.type);
  WARPPACK_NO_UNROLL
  for (u32 symbol = block.thread(); symbol <= escape; symbol += block.size()) {
    if (bins.is_common(symbol)) {
      bins.write_common(to.table()[symbol].lowest, symbol, chosen, to.start);
    } else {
      to.table()[symbol] = bins.bin_of(symbol);
    }
  }
  block.sync();
  return chosen;
}

/// Stages the symbols of the warp's share, and returns the words that their offsets take.
template <class Word, class SymbolOf>
WARPPACK_DEVICE u32 map_share(group_share own, const Word* values, staged<Word> to,
                              SymbolOf symbol_of) {
  const simt::warp warp;
  const bin<Word>* const table = to.table();
  u32 words = 0;
  WARPPACK_NO_UNROLL
  for (u32 first = own.begin; first < own.end; first += group_size) {
    u32 bits = 0;
    const auto map_quad = [&](u32 i, const field::quad<Word>& quad, u32 present) {
      u32 four = 0;
      WARPPACK_UNROLL
      for (u32 k = 0; k < 4; ++k) {
        const u32 symbol = symbol_of(quad.at[k]);
        four |= symbol << 8 * k;
        if (k < present) bits += static_cast<u32>(table[symbol].bits);
      }
      *reinterpret_cast<u32*>(to.symbols() + i) = four;
    };
    const u32 start = first + 4 * warp.lane();
    if (first + group_size <= own.end) {
      field::quad<Word> rows[group_rows];
      WARPPACK_UNROLL
      for (u32 row = 0; row < group_rows; ++row)
        rows[row] =
            reinterpret_cast<const field::quad<Word>*>(values + start)[row * simt::warp_size];
      WARPPACK_UNROLL
      for (u32 row = 0; row < group_rows; ++row)
        map_quad(start + row * field::row_elements, rows[row], 4);
    } else {
      WARPPACK_NO_UNROLL
      for (u32 i = start; i < own.end; i += field::row_elements)
        map_quad(i, field::load_quad(values, i, own.end), own.end - i);
    }
    words += ceil_div(warp.sum(bits), 32U);
  }
  return words;
}

/// Stages all but the symbols' section, and returns the head. Ends with a barrier.
template <class Word>
WARPPACK_DEVICE head find_symbols(simt::block block, const step& work, device_memory memory) {
  const stage& self = *work.stage;
  const Word* const values = field::words_at<Word>(work.values.data);
  const u32 count = work.values.size / u32{sizeof(Word)};
  auto& scratch = *reinterpret_cast<encode_scratch*>(memory.scratch);
  const staged<Word> to(self, memory.staging);
  head chosen = choose_alphabet(block, self, values, count, scratch, to);

  const simt::warp warp;
  const alphabet<Word> bins(chosen, self.input.type);
  const group_share own(block, count);
  const auto in_bins = [&](Word value) { return bins.symbol_of(value); };
  const auto common_or_in_bins = [&](Word value) {
    const u32 common = scratch.counted.of_slot[tally::slot_for(value)];
    const u32 symbol = bins.symbol_of(value);
    return to.table()[common].lowest == value && common != 0 ? common : symbol;
  };
  const u32 words = warp.shuffle(u32{chosen.commons}, 0) == 0
                        ? map_share(own, values, to, in_bins)
                        : map_share(own, values, to, common_or_in_bins);
  const simt::prefix placed =
      simt::exclusive_sum(block, scratch.sums, warp.lane() == 0 ? words : 0);
  chosen.words = placed.total;
  if (warp.lane() == 0) to.first_words()[block.thread() / simt::warp_size] = placed.before;
  if (block.thread() == 0) to.chosen() = chosen;
  block.sync();
  return chosen;
}

}  // namespace warppack::codecs::bins
