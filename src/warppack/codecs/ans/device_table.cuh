// Choosing, storing and expanding a frequency table on the device. Lane i holds group i.
#pragma once

#include "warppack/codecs/ans/device_layout.hpp"
#include "warppack/simt/collectives.cuh"
#include "warppack/simt/words.cuh"

namespace warppack::codecs::ans {

/// The lane's frequencies for `counts`. With no counts at all, symbol 0 gets every slot.
template <class Count>
WARPPACK_DEVICE frequency_group choose_frequencies(simt::warp warp, const Count* counts,
                                                   u32 slots) {
  const Count* own_counts = counts + group_symbols * warp.lane();
  Count own_total = 0;
  WARPPACK_UNROLL
  for (u32 i = 0; i < group_symbols; ++i) own_total += own_counts[i];
  const auto total = static_cast<Count>(sizeof(Count) == 4 ? warp.sum(static_cast<u32>(own_total))
                                                           : simt::wide_sum(warp, own_total));
  if (total == 0) return {{warp.lane() == 0 ? slots : 0}};

  frequency_group weights{};
  WARPPACK_UNROLL
  for (u32 i = 0; i < group_symbols; ++i) weights.of[i] = weight_of(own_counts[i], total);
  const auto earned = [&](u32 rate) {
    frequency_group group{};
    WARPPACK_UNROLL
    for (u32 i = 0; i < group_symbols; ++i) group.of[i] = slots_earned(weights.of[i], rate);
    return group;
  };
  const rate_bracket rates = bracket_rate(warp.sum(weights.sum()), slots,
                                          [&](u32 rate) { return warp.sum(earned(rate).sum()); });

  frequency_group chosen = earned(rates.low);
  const frequency_group wanted = earned(rates.high);
  u32 free = slots - warp.sum(chosen.sum());
  free -= lesser(free, simt::exclusive_sum(warp, wanted.sum() - chosen.sum()));
  WARPPACK_UNROLL
  for (u32 i = 0; i < group_symbols; ++i) {
    const u32 granted = lesser(free, wanted.of[i] - chosen.of[i]);
    chosen.of[i] += granted;
    free -= granted;
  }
  return chosen;
}

/// Returns the stored table's size.
WARPPACK_DEVICE u32 write_table(simt::warp warp, const frequency_group& own, std::byte* to) {
  const u32 width = own.width();
  const u32 next_width = warp.shuffle(width, warp.lane() | 1);
  if (warp.lane() % 2 == 0) to[warp.lane() / 2] = static_cast<std::byte>(width | next_width << 4);
  own.pack(width, to + width_bytes + simt::exclusive_sum(warp, width));
  return width_bytes + warp.sum(width);
}

WARPPACK_DEVICE void share_table(simt::warp warp, const frequency_group& own, u32 slots,
                                 u32 stored_bytes, block_table& table) {
  u32 start = simt::exclusive_sum(warp, own.sum());
  u32 only_symbol_plus_1 = 0;
  WARPPACK_UNROLL
  for (u32 i = 0; i < group_symbols; ++i) {
    const u32 symbol = group_symbols * warp.lane() + i;
    table.starts[symbol] = static_cast<u16>(start);
    start += own.of[i];
    if (own.of[i] == slots) only_symbol_plus_1 = symbol + 1;
  }
  only_symbol_plus_1 = warp.sum(only_symbol_plus_1);
  if (warp.lane() == lanes - 1) {
    table.starts[alphabet] = static_cast<u16>(start);
    table.valid = start == slots;
    table.only_symbol = only_symbol_plus_1 == 0 ? no_symbol : only_symbol_plus_1 - 1;
    table.stored_bytes = stored_bytes;
  }
}

WARPPACK_DEVICE frequency_group group_of(const block_table& table, u32 group) {
  const u16* starts = table.starts + group_symbols * group;
  frequency_group frequencies{};
  WARPPACK_UNROLL
  for (u32 i = 0; i < group_symbols; ++i) frequencies.of[i] = starts[i + 1] - starts[i];
  return frequencies;
}

/// Reads a table from the `size` bytes at `from`, which may hold anything.
WARPPACK_DEVICE void read_table(simt::warp warp, const std::byte* from, u32 size, u32 slots,
                                block_table& table) {
  const u32 width = size >= width_bytes ? stored_width(from, warp.lane()) : 0;
  const u32 offset = width_bytes + simt::exclusive_sum(warp, width);
  const u32 stored_bytes = width_bytes + warp.sum(width);
  const bool fits = stored_bytes <= size && warp.ballot(width > max_width) == 0;
  const auto own = fits ? frequency_group::unpack(width, from + offset) : frequency_group{};
  share_table(warp, own, slots, stored_bytes, table);
}

template <class Group>
WARPPACK_DEVICE void fill_encodings(Group block, const block_table& table, u32 prob_bits,
                                    encoding* encodings) {
  for (u32 symbol = block.thread(); symbol < alphabet; symbol += block.size()) {
    const u32 start = table.starts[symbol];
    const u32 frequency = table.starts[symbol + 1] - start;
    encodings[symbol] = encoding::of(frequency == 0 ? 0 : start, frequency, prob_bits);
  }
}

template <class Group>
WARPPACK_DEVICE void fill_slots(Group block, const block_table& table, u32 slots, u32* entries) {
  // A slot's symbol is the last one that starts at or before it.
  const auto symbol_at = [&](u32 slot) {
    u32 symbol = 0;
    WARPPACK_UNROLL
    for (u32 leap = alphabet / 2; leap > 0; leap /= 2) {
      if (table.starts[symbol + leap] <= slot) symbol += leap;
    }
    return symbol;
  };
  WARPPACK_NO_UNROLL
  for (u32 first = 4 * block.thread(); first < slots; first += 4 * block.size()) {
    u32 symbol = symbol_at(first);
    u32 start = table.starts[symbol];
    u32 end = table.starts[symbol + 1];
    simt::words<4> four;
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) {
      if (i != 0 && first + i == end) {
        start = end;
        // A hundred absent symbols may follow.
        symbol = table.starts[symbol + 2] != start ? symbol + 1 : symbol_at(start);
        end = table.starts[symbol + 1];
      }
      four.at[i] = slot_entry(symbol, end - start, first + i - start);
    }
    simt::store(reinterpret_cast<std::byte*>(entries + first), four);
  }
}

}  // namespace warppack::codecs::ans
