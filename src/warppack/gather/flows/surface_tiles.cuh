// Moving a tile between shared memory and a surface, a pixel at a time.
#pragma once

#include "warppack/gather/flows/tile_buffer.cuh"
#include "warppack/simt/surface.cuh"

namespace warppack::cuda::detail {

/// It is called, so that it costs a flow over a raw buffer neither instructions nor registers.
template <class Bits>
WARPPACK_DEVICE_COLD void move_surface(surface target, due_tile tile, std::byte* buffer,
                                       bool scatters, padding pad) {
  const windowing::share x = tile.share_of_whole(0, target.width, pad);
  const windowing::share y = tile.share_of_whole(1, target.height, pad);
  const windowing::share z = tile.share_of_whole(2, target.depth, pad);
  const windowing::transfer job = make_transfer({}, tile.in_buffer, x, y, z);
  const windowing::box_walk walk(tile.at.width, tile.at.height);
  Bits* const pixels = reinterpret_cast<Bits*>(simt::as_shared(buffer)) + job.to.first;
  const simt::block block;
  for (u32 number = block.thread(); number < job.elements(); number += block.size()) {
    const windowing::position at = walk(number);
    if (!pad.repeats_edge && !job.has(at)) {
      if (!scatters) pixels[number] = static_cast<Bits>(pad.bits);
      continue;
    }
    const windowing::position near = job.nearest(at);
    const simt::triple place{static_cast<u32>(x.in_part) + near.x,
                             static_cast<u32>(y.in_part) + near.y,
                             static_cast<u32>(z.in_part) + near.z};
    if (scatters) {
      simt::write_surface(target.object, target.arranged, place, pixels[number]);
    } else {
      pixels[number] = simt::read_surface<Bits>(target.object, target.arranged, place);
    }
  }
}

}  // namespace warppack::cuda::detail
