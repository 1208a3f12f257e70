// A window's share of a decoded tile, where that is a plain box.
#pragma once

#include "warppack/gather/kernels/move.cuh"
#include "warppack/gather/kernels/workspace.hpp"
#include "warppack/simt/collectives.cuh"

namespace warppack::windowing {

/// A piece of `size` elements. It has no units if its numbers would not fit their fields.
WARPPACK_DEVICE piece make_piece(position size, placement in_tile, placement in_batch,
                                 const std::byte* batch, u32 width) {
  const u32 shift =
      simt::lowest_bit(side(nullptr, in_tile, width).low_bits(size) |
                       side(batch, in_batch, width).low_bits(size) | size.x * width | 16);
  const u32 row_units = size.x * width >> shift;
  const u32 rows = size.y * size.z;
  const u32 units = row_units * rows;
  const u64 batch_span = in_batch.offset_of({size.x, size.y - 1, size.z - 1}) * width;
  if (rows > 0xffff || batch_span >> 32 != 0 ||
      (rows > 1 && u64{units} * greater(row_units, size.y) >> 31 != 0)) {
    return {};
  }
  const auto gaps_in = [&](placement place) {
    const auto in_units = [&](u64 elements) { return static_cast<u32>(elements * width >> shift); };
    const u32 row_pitch = in_units(place.row_pitch);
    return piece::gaps{row_pitch - row_units, in_units(place.slab_pitch) - size.y * row_pitch};
  };
  return {in_batch.first * width,
          static_cast<u32>(in_tile.first * width),
          units,
          rows > 1 ? ceil_div(1U << 31, row_units) : 0,
          size.z > 1 ? ceil_div(1U << 31, size.y) : 0,
          gaps_in(in_tile),
          gaps_in(in_batch),
          static_cast<u16>(rows),
          static_cast<u8>(shift),
          0};
}

/// Shares the pieces of a tile among a block's warps, in rounds of `InFlight` loads for each lane,
/// or fewer of wide units.
template <u32 InFlight>
class piece_dealer {
 public:
  WARPPACK_DEVICE piece_dealer(u32 own_warp, u32 warps) : ahead_(own_warp), warps_(warps) {}

  WARPPACK_DEVICE void move(const piece& own, const std::byte* tile, std::byte* batch) {
    tile += own.in_tile;
    batch += own.in_batch;
    if (own.unit_shift == 2) return move_units<u32>(own, tile, batch);
    if (own.unit_shift == 0) return move_units<u8>(own, tile, batch);
    if (own.unit_shift == 1) return move_units<u16>(own, tile, batch);
    if (own.unit_shift == 3) return move_units<u64>(own, tile, batch);
    move_units<simt::words<4>>(own, tile, batch);
  }

 private:
  template <class Unit>
  WARPPACK_DEVICE void move_units(const piece& own, const std::byte* from, std::byte* to) {
    constexpr u32 in_flight = lesser<u32>(InFlight, InFlight * 8 / (sizeof(Unit) + 4));
    constexpr u32 round = in_flight * simt::warp_size;
    const u32 rounds = ceil_div(own.units, round);
    WARPPACK_NO_UNROLL
    for (; ahead_ < rounds; ahead_ += warps_) {
      const u32 first = ahead_ * round + simt::warp{}.lane();
      Unit held[in_flight];
      u32 places[in_flight];
      WARPPACK_UNROLL
      for (u32 i = 0; i < in_flight; ++i) {
        // A lane past the end repeats the last load, which keeps branches from between them.
        const u32 unit = lesser(first + i * simt::warp_size, own.units - 1);
        held[i] = reinterpret_cast<const Unit*>(from)[own.offset_of(unit, own.tile_gaps)];
        places[i] = own.offset_of(unit, own.batch_gaps);
      }
      WARPPACK_UNROLL
      for (u32 i = 0; i < in_flight; ++i) {
        if (first + i * simt::warp_size < own.units)
          reinterpret_cast<Unit*>(to)[places[i]] = held[i];
      }
    }
    ahead_ -= rounds;
  }

  u32 ahead_;  ///< The rounds that other warps take before this one's next.
  u32 warps_;
};

/// Sets the bit of each part of the tile, of `1 << shift` bytes, that the piece meets.
WARPPACK_DEVICE void mark_piece(simt::warp warp, const piece& own, u32 shift, u32* marks) {
  const u32 row_units = own.units / own.rows;
  WARPPACK_NO_UNROLL
  for (u32 row = warp.lane(); row < own.rows; row += simt::warp_size) {
    const u32 begin =
        own.in_tile + (own.offset_of(row * row_units, own.tile_gaps) << own.unit_shift);
    const u32 last = (begin + (row_units << own.unit_shift) - 1) >> shift;
    WARPPACK_NO_UNROLL
    for (u32 bit = begin >> shift; bit <= last; bit = (bit | 31) + 1) {
      const u32 upper = lesser(last, bit | 31) % 32;
      simt::atomic_or(marks + bit / 32, ~0U << bit % 32 & ~0U >> (31 - upper));
    }
  }
}

}  // namespace warppack::windowing
