// A block chooses a tile's bins and common values, and gives each element its symbol.
#pragma once

#include "warppack/codecs/bins/staged.cuh"

namespace warppack::codecs::bins {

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
  // Few of the proposals differ.
  const u32 proposed = sampled.shift_of(own, centre);
  u32 offer = sampled.shift_offer(0, 0);
  WARPPACK_NO_UNROLL
  for (u32 shift = 0; (shift = warp.min(proposed > shift ? proposed : ~0U)) != ~0U;)
    offer = lesser(
        offer, sampled.shift_offer(shift, warp.sum(sampled.saved_by(shift, lane, own, centre))));
  return sampled.head_for(centre, offer, warp.min(sampled.grain_offer(lane, own, middle, centre)));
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
                                   const alphabet<Word>& bins, tally& counted, u32* sums) {
  u32* const of_bin = bin_counts_after(counted);
  count_samples(block, values, count, bins, counted, of_bin);
  const u32 each = ceil_div(tally::slots, block.size());
  u32* const begin = counted.of_slot + lesser(block.thread() * each, tally::slots);
  u32* const end = counted.of_slot + lesser((block.thread() + 1) * each, tally::slots);
  // A saving takes the place of the count, and has as few bits.
  static_assert(tally::slots * 64 <= 1 << 16);
  WARPPACK_NO_UNROLL
  for (u32* slot = begin; slot != end; ++slot)
    *slot += tally::saving(*slot, values, count, bins, of_bin) - tally::count_of(*slot);

  u32 bar = tally::first_bar;
  simt::prefix placed;
  WARPPACK_NO_UNROLL
  for (;; bar = tally::next_bar(bar)) {
    u32 own = 0;
    for (const u32* slot = begin; slot != end; ++slot) own += tally::count_of(*slot) >= bar ? 1 : 0;
    placed = simt::exclusive_sum(block, sums, own);
    if (placed.total <= most_commons) break;
    block.sync();
  }
  u32 symbol = escape - placed.before;
  WARPPACK_NO_UNROLL
  for (u32* slot = begin; slot != end; ++slot) {
    const bool is_common = tally::count_of(*slot) >= bar;
    if (is_common)
      table_after<Word>(counted)[--symbol] = {
          values[sample_position(tally::owner_of(*slot), count)], 0};
    *slot = is_common ? symbol : 0;
  }
  block.sync();
  return placed.total;
}

template <class Word>
WARPPACK_DEVICE u32 bytes_for_commons(simt::warp warp, const alphabet<Word>& bins,
                                      const bin<Word>* table, u32 commons) {
  u32 most = 0;
  WARPPACK_NO_UNROLL
  for (u32 i = warp.lane(); i < commons; i += simt::warp_size)
    most = greater(most, bins.bytes_for_common(table[escape - 1 - i].lowest));
  return ~warp.min(~most);
}

/// Fills the table, stages the common values, and returns a head that lacks only its `words`. Ends
/// with a barrier.
template <class Word>
WARPPACK_DEVICE head choose_alphabet(simt::block block, const stage& self, const Word* values,
                                     u32 count, tally& counted, staged<Word> to) {
  const bool wants_commons = finds_commons(self);
  if (wants_commons) {
    for (u32 i = block.thread(); i < tally::slots; i += block.size()) counted.of_slot[i] = 0;
    for (u32 i = block.thread(); i <= escape; i += block.size()) bin_counts_after(counted)[i] = 0;
    for (u32 at = 16 * block.thread(); at < to.layout.warp_words; at += 16 * block.size())
      simt::store(to.start + at, simt::words<4>{});
    block.sync();
    for (u32 sample = block.thread(); sample < tally::samples_in(count); sample += block.size()) {
      const u32 slot = tally::slot_for(values[sample_position(sample, count)]);
      simt::atomic_max(&counted.of_slot[slot], tally::claim(sample));
    }
  }
  // The first warps have the streams, and their schedulers the most to do.
  if (simt::warp_index(block) + 1 == simt::warp_count(block)) {
    const head made = choose_bins({}, values, count, self);
    if (simt::warp{}.lane() == 0) to.chosen() = made;
  }
  block.sync();

  head chosen = to.chosen();
  bin<Word>* const table = table_after<Word>(counted);
  if (wants_commons) {
    const alphabet<Word> plain(chosen, self.input.type);
    chosen.commons =
        static_cast<u8>(choose_commons(block, values, count, plain, counted, to.warp_words()));
    chosen.common_bytes = static_cast<u8>(bytes_for_commons({}, plain, table, chosen.commons));
  }
  const alphabet<Word> bins(chosen, self.input.type);
  WARPPACK_NO_UNROLL
  for (u32 symbol = block.thread(); symbol <= escape; symbol += block.size()) {
    if (bins.is_common(symbol)) {
      bins.write_common(table[symbol].lowest, symbol, chosen, to.start);
    } else {
      table[symbol] = bins.bin_of(symbol);
    }
  }
  block.sync();
  return chosen;
}

/// Stages `symbol_of` each element.
template <class Word, class SymbolOf>
WARPPACK_DEVICE void map_elements(simt::block block, const Word* values, u32 count, u8* symbols,
                                  SymbolOf symbol_of) {
  const field::share own(block, count);
  own.for_each_quad<field::home::shared>(values, [&](u32 i, const field::quad<Word>& quad) {
    u32 four = 0;
    WARPPACK_UNROLL
    for (u32 k = 0; k < 4; ++k) four += symbol_of(quad.at[k]) << 8 * k;
    if (i < own.end) *reinterpret_cast<u32*>(symbols + i) = four;
  });
}

/// Stages the symbols, the common values and a head that lacks only its `words`, and leaves the
/// table in the scratch. A barrier must follow.
template <class Word>
WARPPACK_DEVICE void find_symbols(simt::block block, const step& work, device_memory memory) {
  const stage& self = *work.stage;
  const Word* const values = field::words_at<Word>(work.values.data);
  const u32 count = work.values.size / u32{sizeof(Word)};
  simt::assume_shared(memory.scratch);
  auto& counted = *reinterpret_cast<tally*>(memory.scratch);
  const staged<Word> to(self, memory.staging);
  const head chosen = choose_alphabet(block, self, values, count, counted, to);
  if (block.thread() == 0) to.chosen() = chosen;

  const simt::warp warp;
  const alphabet<Word> bins(chosen, self.input.type);
  const auto map = [&](auto symbol_of) {
    map_elements(block, values, count, to.symbols(), symbol_of);
  };
  if (warp.ballot(chosen.commons != 0) != 0) {
    map([&](Word value) {
      const u32 common = counted.of_slot[tally::slot_for(value)];
      const u32 symbol = bins.symbol_of(value);
      return table_after<Word>(counted)[common].lowest == value && common != 0 ? common : symbol;
    });
  } else if (warp.ballot(chosen.shift != 0 || is_float(self.input.type)) != 0) {
    map([&](Word value) { return bins.symbol_of(value); });
  } else {
    // That is what a predictor mostly leaves, and the compiler saves a third by knowing it.
    const alphabet<Word> plain({chosen.centre, 0, 0, chosen.grain, 0, 0}, dtype::u64);
    map([&](Word value) { return plain.symbol_of(value); });
  }
}

}  // namespace warppack::codecs::bins
