// Moving a tile that may lie anywhere between shared memory and a pitched or planar buffer.
#pragma once

#include "warppack/gather/flows/box_moves.cuh"
#include "warppack/gather/flows/tile_buffer.cuh"

namespace warppack::cuda::detail {

/// Apart from its padding, a tile at an edge goes in units as wide as any other's.
template <class Bits>
WARPPACK_DEVICE void move_clipped(std::byte* base, const pitched_geometry& whole,
                                  const due_tile& tile, std::byte* buffer, bool scatters,
                                  padding pad) {
  const windowing::transfer inward = make_transfer(
      {0, whole.line_step(), whole.slice_step()}, tile.in_buffer,
      tile.share_of_whole(0, whole.width, pad), tile.share_of_whole(1, whole.height, pad),
      tile.share_of_whole(2, whole.depth, pad));
  const windowing::transfer existing = inward.reversed();
  const windowing::side outer(base, inward.from, sizeof(Bits));
  const auto inner = [&](windowing::placement place) {
    return windowing::side(simt::as_shared(buffer), place, sizeof(Bits));
  };
  if (!scatters) gather_padding<Bits>(inward, outer, inner(inward.to), pad);
  if (existing.elements() != 0) {
    move_box<Bits>({existing.x.count, existing.y.count, existing.z.count}, outer,
                   inner(existing.from), scatters);
  }
}

// Were these two inline, the compiler would hoist their arithmetic into the path of usual tiles,
// and into the registers of the user's loop.

template <class Bits>
WARPPACK_DEVICE_COLD void move_pitched(std::byte* base, pitched_geometry whole, due_tile tile,
                                       std::byte* buffer, bool scatters, padding pad) {
  move_clipped<Bits>(base, whole, tile, buffer, scatters, pad);
}

/// Each slice of the tile takes the nearest plane for a pitched buffer, which it may lie outside.
template <class Bits>
WARPPACK_DEVICE_COLD void move_planar(std::byte* base, const planar_geometry* whole, due_tile tile,
                                      std::byte* buffer, bool scatters, padding pad) {
  const windowing::interval slices = tile.along(2, whole->count);
  tile.at.depth = 1;
  WARPPACK_NO_UNROLL
  for (coordinate z = slices.begin; z < slices.end; ++z) {
    const coordinate nearest = windowing::interval::of(0, whole->count).nearest(z);
    const plane& chosen = whole->planes[nearest];
    tile.at.z = z - nearest;
    move_clipped<Bits>(base + chosen.offset * sizeof(Bits), chosen.geometry(), tile, buffer,
                       scatters, pad);
    tile.in_buffer.first += tile.in_buffer.slab_pitch;
  }
}

}  // namespace warppack::cuda::detail
