// Copying a tile between the array and a stream, for a root that cannot work where it lies.
#pragma once

#include "warppack/codecs/field/box_offsets.cuh"
#include "warppack/codecs/field/share.cuh"
#include "warppack/codecs/light/group.hpp"
#include "warppack/engine/cuda/coders/tile_view.cuh"
#include "warppack/engine/cuda/kernels/kernel_job.hpp"

namespace warppack::engine::cuda {

/// Whether 16 bytes of the tile are always an aligned piece of the array.
WARPPACK_DEVICE bool has_whole_vectors(const box_view& tile) {
  u64 all = tile.box->joined_rank > 1 ? tile.box->joined[0].extent : 0;
  WARPPACK_NO_UNROLL
  for (u32 axis = 1; axis < tile.box->joined_rank; ++axis) all |= tile.box->strides[axis];
  return (all << tile.element_shift) % 16 == 0 && is_aligned(tile.address(0), 16);
}

/// The frame must have short offsets.
template <bool Loads>
WARPPACK_DEVICE_COLD void copy_elements(box_view tile, std::byte* stream) {
  constexpr u32 depth = 8;
  const simt::block block;
  const codecs::field::box_offsets offset_of(*tile.box);
  const u32 count = tile.box->elements;
  codecs::light::with_width<u64>(1U << tile.element_shift, [&]<class Element>(Element) {
    Element* const array = reinterpret_cast<Element*>(tile.array) + tile.box->origin;
    auto* const dense = reinterpret_cast<Element*>(stream);
    WARPPACK_NO_UNROLL
    for (u32 first = block.thread(); first < count; first += depth * block.size()) {
      Element loaded[depth];
      WARPPACK_UNROLL
      for (u32 k = 0; k < depth; ++k) {
        const u32 i = lesser(first + k * block.size(), count - 1);
        loaded[k] = Loads ? array[offset_of(i)] : dense[i];
      }
      WARPPACK_UNROLL
      for (u32 k = 0; k < depth; ++k) {
        const u32 i = first + k * block.size();
        if (i < count) (Loads ? dense[i] : array[offset_of(i)]) = loaded[k];
      }
    }
  });
}

/// The same into shared memory, for elements that `copy_async` can move. All are in flight at once.
template <class Element>
WARPPACK_DEVICE void start_copies(simt::block block, const box_view& tile, std::byte* stream) {
  const codecs::field::box_offsets offset_of(*tile.box);
  // As a sum of two parts, it would be added up anew for every element.
  const auto* const array = reinterpret_cast<const Element*>(
      simt::shuffle_pointer(simt::warp{}, tile.array + tile.box->origin * sizeof(Element), 0));
  codecs::field::for_each_index<8>(block, tile.size / u32{sizeof(Element)}, [&](u32 i) {
    simt::copy_async(reinterpret_cast<Element*>(stream) + i, array + offset_of(i));
  });
}

/// Calls `move(offset in the tile, place in the array)` for each 16 bytes, of a tile that has
/// several runs of whole vectors and short offsets.
template <class Move>
WARPPACK_DEVICE void for_each_vector(simt::block block, const box_view& tile, Move&& move) {
  const codecs::field::box_offsets offset_of(*tile.box);
  const u32 shift = tile.element_shift;
  std::byte* const first = tile.array + (tile.box->origin << shift);
  simt::assume_global(first);
  for (u32 offset = 16 * block.thread(); offset < tile.size; offset += 16 * block.size()) {
    move(offset, first + (u64{offset_of(offset >> shift)} << shift));
  }
}

/// What goes to shared memory has arrived after `wait_for_copies`.
WARPPACK_DEVICE void load_tile(simt::block block, const tile_plan& frame, const box_view& from,
                               std::byte* to, bool to_shared) {
  if (frame.has_short_offsets && !has_whole_vectors(from)) {
    if (!to_shared || from.element_shift < 2) return copy_elements<true>(from, to);
    return from.element_shift == 2 ? start_copies<u32>(block, from, to)
                                   : start_copies<u64>(block, from, to);
  }
  if (frame.has_short_offsets && from.box->joined_rank > 1 && to_shared) {
    return for_each_vector(block, from, [&](u32 offset, std::byte* place) {
      simt::copy_16_async(to + offset, place);
    });
  }
  u32 offset = 16 * block.thread();
  if (const box_view::byte_run run = from.run_at(0); to_shared && is_aligned(run.first, 16)) {
    const u32 step = 16 * block.size();
    WARPPACK_NO_UNROLL
    for (; offset + 3 * step + 16 <= run.count; offset += 4 * step) {
      WARPPACK_UNROLL
      for (u32 i = 0; i < 4; ++i)
        simt::copy_16_async(to + offset + i * step, run.first + offset + i * step);
    }
    WARPPACK_NO_UNROLL
    for (; offset + 16 <= run.count; offset += step)
      simt::copy_16_async(to + offset, run.first + offset);
  }
  for (; offset < from.size; offset += 16 * block.size()) {
    const box_view::byte_run run = from.run_at(offset);
    if (to_shared && run.count >= 16 && is_aligned(run.first, 16)) {
      simt::copy_16_async(to + offset, run.first);
    } else {
      simt::store(to + offset, simt::load_clipped<4>(from, offset));
    }
  }
}

WARPPACK_DEVICE void store_tile(simt::block block, const tile_plan& frame, std::byte* from,
                                const box_view& to) {
  if (frame.has_short_offsets && !has_whole_vectors(to)) return copy_elements<false>(to, from);
  if (frame.has_short_offsets && to.box->joined_rank > 1) {
    return for_each_vector(block, to, [&](u32 offset, std::byte* place) {
      simt::store(place, simt::load<4>(from + offset));
    });
  }
  const simt::flat_view tile{from, to.size};
  for (u32 offset = 16 * block.thread(); offset < to.size; offset += 16 * block.size()) {
    simt::store_clipped(to, offset, simt::load_clipped<4>(tile, offset));
  }
}

/// The frame must have short offsets.
template <class Group>
WARPPACK_DEVICE void prefetch_box(Group group, const encode_job& job, const format::tile_box& box) {
  const u32 shift = codecs::light::width_shift(job.frame.type);
  const codecs::field::box_offsets offset_of(box);
  WARPPACK_UNROLL_BY(2)
  for (u32 at = 64 * group.thread(); at < box.elements << shift; at += 64 * group.size()) {
    simt::prefetch(job.buffers.values + ((box.origin + offset_of(at >> shift)) << shift));
  }
}

/// The cache would lose larger ones again.
WARPPACK_DEVICE bool has_tiles_to_prefetch(const tile_plan& frame) {
  return frame.tiling.tile_elements << codecs::light::width_shift(frame.type) <= 64 << 10;
}

/// A tile that is a run, if there is one of that number, for the block that will soon take it.
WARPPACK_DEVICE void prefetch_run(simt::block block, const encode_job& job, u64 tile) {
  if (tile >= job.frame.tiling.tile_count || !has_tiles_to_prefetch(job.frame)) return;
  const u32 shift = codecs::light::width_shift(job.frame.type);
  const format::element_run run = job.frame.tiling.linear_run(tile);
  for (u32 at = 128 * block.thread(); at < run.count << shift; at += 128 * block.size()) {
    simt::prefetch(job.buffers.values + (run.first << shift) + at);
  }
}

/// Spares a root a wait for memory at each batch of its loads. A box costs more to find than a run,
/// and so is fetched for this block, if its root reads it in place.
WARPPACK_DEVICE void prefetch_tile(simt::block block, const encode_job& job,
                                   const format::tile_box& box, u64 tile, bool is_copied) {
  if (job.frame.tiling.linear) return prefetch_run(block, job, tile + block.grid_size() / 4);
  if (job.frame.has_short_offsets && !is_copied && has_tiles_to_prefetch(job.frame))
    prefetch_box(block, job, box);
}

}  // namespace warppack::engine::cuda
