// A warp reads panels of weights into its registers, and restores their values.
#pragma once

#include "warppack/linear/band_index.cuh"
#include "warppack/simt/tensor_core.cuh"
#include "warppack/simt/words.cuh"

namespace warppack::linear {

struct zip_by_permutation {
  WARPPACK_DEVICE u32 operator()(u32 low, u32 high, u32 half) const {
    return simt::permute_bytes(low, high, half == 0 ? 0x5140 : 0x7362);
  }
};

/// Zero, which is no miss, past the last.
WARPPACK_DEVICE pack::miss load_miss(const packed_matrix& matrix, stored_tile tile, u32 number) {
  const auto* const words = reinterpret_cast<const u32*>(tile.start(matrix) + tile.misses_at());
  return {number < tile.miss_room() ? words[number] : 0};
}

/// Mends the misses that the first of `holders` hold, up to a second one of the same share, and
/// returns the holders that are left. Handing a miss over is far cheaper than a pass over the
/// words.
WARPPACK_DEVICE u32 mend_some(u32 holders, pack::miss held, pack::share& values) {
  const simt::warp warp;
  pack::miss own{0};
  WARPPACK_NO_UNROLL
  for (u32 served = simt::warp_size; holders != 0; holders &= holders - 1) {
    const pack::miss next{warp.shuffle(held.word, simt::lowest_bit(holders))};
    if (next.lane() == served) break;
    served = next.lane();
    if (served == warp.lane()) own = next;
  }
  const u32 bits = own.bits() << own.index() % 2 * 16;
  WARPPACK_UNROLL
  for (u32 pair = 0; pair < pack::share_words; ++pair) {
    simt::flip_if_equal(values.pairs[pair], bits, own.index() / 2, pair);
  }
  return holders;
}

/// The exact values of a panel. Each lane holds one of the tile's first 32 misses, and a tile
/// seldom has more.
template <form Form>
WARPPACK_DEVICE pack::share restore(const packed_matrix& matrix, stored_tile tile, u32 panel,
                                    const pack::stored_share& stored, pack::share_bases bases,
                                    pack::miss held) {
  const simt::warp warp;
  pack::share values = pack::unpack(Form, stored, bases, zip_by_permutation{});
  const auto holders = [&] {
    return warp.ballot(held.word != 0 && held.panel() == panel % tile_panels);
  };
  u32 lanes = holders();
  if (lanes == 0 && tile.miss_room() <= simt::warp_size) return values;
  WARPPACK_NO_UNROLL
  for (u32 next = simt::warp_size;; next += simt::warp_size) {
    WARPPACK_NO_UNROLL
    while (lanes != 0) lanes = mend_some(lanes, held, values);
    if (next >= tile.miss_room()) return values;
    held = load_miss(matrix, tile, next + warp.lane());
    lanes = holders();
  }
}

template <form Form>
WARPPACK_DEVICE const std::byte* start_of_panel(const packed_matrix& matrix, stored_tile tile,
                                                u32 panel) {
  return tile.start(matrix) + (panels_at + panel % tile_panels * pack::panel_bytes(Form));
}

template <form Form, simt::space From>
WARPPACK_DEVICE pack::stored_share load_share(const std::byte* panel) {
  const u32 lane = simt::warp{}.lane();
  const auto load = [&]<u32 Count>(u32 at, simt::words<Count>& to) {
    const std::byte* const from = panel + at + 4 * Count * lane;
    to = From == simt::space::shared ? simt::load<Count>(from) : simt::load_last<Count>(from);
  };
  simt::words<4> first_low, second_low, nibbles;
  load(0, first_low);
  load(pack::second_low_at, second_low);
  load(pack::nibbles_at, nibbles);
  pack::stored_share stored{};
  WARPPACK_UNROLL
  for (u32 i = 0; i < 4; ++i) {
    stored.low[i] = first_low.at[i];
    stored.low[4 + i] = second_low.at[i];
    stored.nibbles[i] = nibbles.at[i];
  }
  WARPPACK_UNROLL
  for (u32 i = 0; i < 3 && Form == form::f16; ++i) {
    simt::words<1> tail;
    load(pack::tails_at + i * pack::tail_bytes, tail);
    stored.tail[i] = tail.at[0];
  }
  return stored;
}

/// Consecutive panels of a packed tile. `request` starts all loads, and `take` waits for them.
template <form Form, u32 Count>
class packed_panels {
 public:
  WARPPACK_DEVICE void request(const packed_matrix& matrix, stored_tile tile, u32 first_panel) {
    const u32 lane = simt::warp{}.lane();
    const std::byte* const first = start_of_panel<Form>(matrix, tile, first_panel);
    WARPPACK_UNROLL
    for (u32 i = 0; i < Count; ++i) {
      stored_[i] = load_share<Form, simt::space::any>(first + i * pack::panel_bytes(Form));
    }
    WARPPACK_UNROLL
    for (u32 i = 0; i < 2; ++i) {
      bases_[i] = static_cast<u32>(tile.start(matrix)[section_at + pack::run_row(lane, i)]);
    }
    held_ = load_miss(matrix, tile, lane);
  }

  /// Panel `i` of those that were requested with the same arguments.
  WARPPACK_DEVICE pack::share take(const packed_matrix& matrix, stored_tile tile, u32 first_panel,
                                   u32 i) const {
    return restore<Form>(matrix, tile, first_panel + i, stored_[i],
                         {{bases_[0] * 0x01010101, bases_[1] * 0x01010101}}, held_);
  }

 private:
  pack::stored_share stored_[Count];
  u32 bases_[2];  ///< As they are stored, since spreading them would wait for them.
  pack::miss held_;
};

/// Eight values at any alignment, of which all but the first `count` read as zero.
WARPPACK_DEVICE void load_clipped_run(const u16* from, u32 count, u32* pairs) {
  WARPPACK_UNROLL
  for (u32 i = 0; i < pack::run_values; i += 2) {
    pairs[i / 2] = (i < count ? from[i] : 0U) | (i + 1 < count ? from[i + 1] : 0U) << 16;
  }
}

/// From a tile of any kind. A damaged one gives NaN.
template <form Form>
WARPPACK_DEVICE pack::share read_panel(const packed_matrix& matrix, u32 band, stored_tile tile,
                                       u32 panel) {
  if (tile.is_packed()) {
    packed_panels<Form, 1> packed;
    packed.request(matrix, tile, panel);
    return packed.take(matrix, tile, panel, 0);
  }
  pack::share values;
  if (tile.kind() == stored_tile::state::damaged) {
    WARPPACK_UNROLL
    for (u32& pair : values.pairs) pair = 0x7fff7fff;
    return values;
  }
  const u32 lane = simt::warp{}.lane();
  const u32 columns = columns_of_tile(matrix, panel / tile_panels);
  const auto* const stored = reinterpret_cast<const u16*>(tile.start(matrix) + section_at);
  WARPPACK_UNROLL
  for (u32 run = 0; run < pack::share_runs; ++run) {
    const u32 row = lesser(pack::run_row(lane, run), rows_of_band(matrix, band) - 1);
    const u32 column =
        lesser(panel % tile_panels * pack::panel_columns + pack::run_column(lane, run), columns);
    load_clipped_run(stored + row * columns + column, columns - column,
                     values.pairs + run * pack::run_words);
  }
  return values;
}

}  // namespace warppack::linear
