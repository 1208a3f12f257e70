// What both versions of the stencil share: the tiles, and the arithmetic from shared memory.
#pragma once

#include "bench/flows/stencil.hpp"
#include "warppack/simt/machine.cuh"

namespace warppack::bench::flows {

template <u32 Count>
struct alignas(4 * Count) floats {
  float at[Count];
};

using quad = floats<4>;

struct corner {
  i32 x, y;
};

/// A tile's *halo* is the tile with `Radius` more rows, and `Margin` more columns, on each side.
template <u32 Radius, u32 Margin>
struct stencil_tile {
  static constexpr u32 radius = Radius;
  static constexpr u32 margin = Margin;
  static constexpr u32 width = 128;
  static constexpr u32 height = 32;
  static constexpr u32 threads = 256;
  static constexpr u32 pixels = width * height;
  static constexpr u32 halo_width = width + 2 * Margin;
  static constexpr u32 halo_height = height + 2 * Radius;
  static constexpr u32 halo_pixels = halo_width * halo_height;
  static_assert(Margin >= Radius && halo_pixels % 4 == 0);

  /// Calls `put(x, y, quad)` for the thread's results: a few rows of four pixels, so that each
  /// vector that it reads serves several.
  template <class Put>
  WARPPACK_DEVICE static void compute(const float* halo, Put put) {
    const u32 x = simt::block{}.thread() % (width / 4) * 4;
    const u32 y = simt::block{}.thread() / (width / 4) * own_rows;
    float near[own_rows + 2 * Radius][own_columns];
    const auto read = [&](u32 row, u32 first, u32 end) {
      WARPPACK_UNROLL
      for (u32 column = first; column < end; column += vector) {
        const auto pixels_read =
            *reinterpret_cast<const floats<vector>*>(halo + (y + row) * halo_width + x + column);
        WARPPACK_UNROLL
        for (u32 i = 0; i < vector; ++i) near[row][column + i] = pixels_read.at[i];
      }
    };
    WARPPACK_UNROLL
    for (u32 row = 0; row < own_rows + 2 * Radius; ++row) {
      read(row, late_columns, own_columns - late_columns);
      if (row < 2 * Radius) continue;
      const u32 middle = row - Radius;
      read(middle, 0, late_columns);
      read(middle, own_columns - late_columns, own_columns);
      put(x, y + middle - Radius, results_around(near + middle));
    }
  }

 private:
  static constexpr u32 own_rows = pixels / 4 / threads;
  static constexpr u32 own_columns = 4 + 2 * Margin;
  static constexpr u32 vector = halo_width % 4 == 0 ? 4 : 2;
  /// Those at each end of a row that only its own results need. Reading them late spares registers.
  static constexpr u32 late_columns = Margin / vector * vector;

  WARPPACK_DEVICE static quad results_around(const float (*row)[own_columns]) {
    quad sums;
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) {
      const u32 x = Margin + i;
      sums.at[i] = weight_at<Radius>(0) * (*row)[x];
      WARPPACK_UNROLL
      for (u32 distance = 1; distance <= Radius; ++distance) {
        const float across = (*row)[x - distance] + (*row)[x + distance];
        const float down = (*(row - distance))[x] + (*(row + distance))[x];
        sums.at[i] = simt::multiply_add(weight_at<Radius>(distance), across + down, sums.at[i]);
      }
    }
    return sums;
  }
};

/// Numbers an image's tiles row by row.
template <class Tile>
struct tile_order {
  u32 across;
  u32 count;
  divider by_across;

  explicit tile_order(const stencil_images& images)
      : across(ceil_div(images.width, Tile::width)),
        count(across * ceil_div(images.height, Tile::height)),
        by_across(divider::by(across)) {}

  WARPPACK_DEVICE corner tile_at(u32 number) const {
    const u32 row = by_across.divide(number);
    return {static_cast<i32>((number - row * across) * Tile::width),
            static_cast<i32>(row * Tile::height)};
  }

  WARPPACK_DEVICE corner halo_at(u32 number) const {
    const corner tile = tile_at(number);
    return {tile.x - i32{Tile::margin}, tile.y - i32{Tile::radius}};
  }
};

constexpr u32 halos_of(schedule order) { return order == schedule::double_buffered ? 2 : 1; }

/// For launch bounds: no kernel then spills.
constexpr u32 blocks_of(schedule order, u32 radius) {
  return order == schedule::double_buffered && radius > 1 ? 3 : 4;
}

}  // namespace warppack::bench::flows
