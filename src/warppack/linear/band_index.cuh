// Finding a band's tiles. All that keeps the kernels in bounds on a damaged frame is here.
#pragma once

#include "warppack/linear/jobs.hpp"
#include "warppack/simt/overlap.cuh"

namespace warppack::linear {

inline constexpr u32 section_at = format::directory_bytes(1);
inline constexpr u32 panels_at = section_at + pack::band_rows;

/// Unless it is damaged, it lies in the frame and is long enough for what it is. It has only two
/// words, since lanes pass it around in the main loops.
struct stored_tile {
  enum class state : u32 { packed, raw, damaged };

  u32 place;  ///< In units of 16 bytes.
  u32 facts;  ///< The state, the room for misses and their offset, in 2, 14 and 16 bits.

  WARPPACK_DEVICE static stored_tile of(state kind, u64 begin = 0, u32 misses_at = 0,
                                        u64 miss_bytes = 0) {
    const auto room = static_cast<u32>(lesser<u64>(miss_bytes / 4, 0x3ffc));
    return {static_cast<u32>(begin / 16), static_cast<u32>(kind) << 30 | room << 16 | misses_at};
  }

  WARPPACK_DEVICE state kind() const { return static_cast<state>(facts >> 30); }
  WARPPACK_DEVICE bool is_packed() const { return kind() == state::packed; }
  WARPPACK_DEVICE u32 misses_at() const { return facts & 0xffff; }
  /// Of a packed tile: how many it has, with the zeros that pad them.
  WARPPACK_DEVICE u32 miss_room() const { return facts >> 16; }

  WARPPACK_DEVICE const std::byte* start(const packed_matrix& matrix) const {
    return matrix.frame + u64{place} * 16;
  }
};

WARPPACK_DEVICE u32 rows_of_band(const packed_matrix& matrix, u32 band) {
  return lesser(pack::tile_rows, matrix.rows - band * pack::tile_rows);
}

WARPPACK_DEVICE u32 columns_of_tile(const packed_matrix& matrix, u32 tile) {
  return lesser(pack::tile_columns, matrix.columns - tile * pack::tile_columns);
}

/// It bypasses the L1 cache, so a look before the frame is written leaves nothing stale.
WARPPACK_DEVICE stored_tile find_tile(const packed_matrix& matrix, u32 band, u32 tile) {
  const u64 number = u64{band} * matrix.tiles_across() + tile;
  const auto* const entry =
      reinterpret_cast<const u64*>(matrix.frame + matrix.index_at) + 2 * number;
  const u64 before = simt::atomic_load(entry - 2);
  const u64 word = simt::atomic_load(entry);
  const u64 begin = number == 0 ? matrix.first_tile_at : before >> 8;
  const u64 end = word >> 8;
  const u32 pipeline = word & 0xff;

  const u32 columns = columns_of_tile(matrix, tile);
  const u32 misses_at =
      panels_at + ceil_div(columns, pack::panel_columns) * pack::panel_bytes(matrix.kind);
  const u32 least =
      pipeline == 1 ? misses_at : section_at + 2 * rows_of_band(matrix, band) * columns;
  using enum stored_tile::state;
  if (pipeline > 1 || (begin | end) % 16 != 0 || begin + least > end || end > matrix.frame_bytes) {
    return stored_tile::of(damaged);
  }
  if (pipeline == 0) return stored_tile::of(raw, begin);
  return stored_tile::of(packed, begin, misses_at, end - begin - misses_at);
}

/// The tiles of neighbouring bands that have the same columns.
template <u32 Bands>
struct tile_stack {
  stored_tile at[Bands];

  WARPPACK_DEVICE bool is_packed() const {
    bool all = true;
    WARPPACK_UNROLL
    for (const stored_tile& tile : at) all &= tile.is_packed();
    return all;
  }
};

/// Each lane has looked up one stack, so that a warp waits for the index only once in 32.
template <u32 Bands>
class band_index {
 public:
  WARPPACK_DEVICE band_index(const packed_matrix& matrix, u32 first_band, u32 first_panel)
      : first_band_(first_band) {
    look_up(matrix, first_panel / tile_panels);
  }

  /// A band past the last stands for the last.
  WARPPACK_DEVICE u32 band(const packed_matrix& matrix, u32 i) const {
    return lesser(first_band_ + i, matrix.bands() - 1);
  }

  WARPPACK_DEVICE tile_stack<Bands> tiles_with(const packed_matrix& matrix, u32 panel) {
    const simt::warp warp;
    if (panel / tile_panels - first_tile_ >= simt::warp_size) look_up(matrix, panel / tile_panels);
    const u32 holder = panel / tile_panels - first_tile_;
    tile_stack<Bands> tiles;
    WARPPACK_UNROLL
    for (u32 i = 0; i < Bands; ++i) {
      tiles.at[i] = {warp.shuffle(held_.at[i].place, holder),
                     warp.shuffle(held_.at[i].facts, holder)};
    }
    return tiles;
  }

 private:
  WARPPACK_DEVICE void look_up(const packed_matrix& matrix, u32 first_tile) {
    first_tile_ = first_tile;
    const u32 own = lesser(first_tile + simt::warp{}.lane(), matrix.tiles_across() - 1);
    WARPPACK_UNROLL
    for (u32 i = 0; i < Bands; ++i) held_.at[i] = find_tile(matrix, band(matrix, i), own);
  }

  u32 first_band_;
  u32 first_tile_;
  tile_stack<Bands> held_;
};

/// Starts bringing a band's next two panels into the L2 cache. That is safe even while an earlier
/// kernel writes the frame, and keeps memory busy while that kernel ends.
WARPPACK_DEVICE void warm_up(const packed_matrix& matrix, u32 band, u32 panel) {
  if (simt::warp{}.lane() != 0 || band >= matrix.bands()) return;
  const stored_tile tile = find_tile(matrix, band, panel / tile_panels);
  if (!tile.is_packed()) return;
  const u32 bytes = pack::panel_bytes(matrix.kind);
  const u32 from = panel % tile_panels * bytes;
  simt::prefetch_range(tile.start(matrix) + from,
                       lesser(panels_at + 2 * bytes, tile.misses_at() - from));
}

}  // namespace warppack::linear
