// Sorting touches by tile at the start of a launch, so that a tile is decoded once however many
// windows meet it.
#pragma once

#include "warppack/gather/calls.hpp"
#include "warppack/gather/slot_decoder.cuh"
#include "warppack/gather/workspace.hpp"
#include "warppack/simt/collectives.cuh"
#include "warppack/simt/handoff.cuh"

namespace warppack::windowing {

WARPPACK_DEVICE touch_link make_link(const frame_windows& where, u32 touch, u32 tile, u32 next) {
  const window_set& set = where.set;
  const tile_grid& grid = where.touches.grid;
  touch_link made{0, 0, next, {}};
  if (tile >= touch_table::outside || set.rank > 3) return made;
  const u32 window = where.touches.window_of(touch);
  made.in_batch = window * set.elements;
  u32 counts[3];
  bool is_padded = false;
  u32 tile_pitch = 1;
  u64 batch_pitch = 1;
  WARPPACK_UNROLL
  for (u32 axis = 0; axis < 3; ++axis) {
    const u64 start = u64{tile % grid.along[axis]} * grid.tile[axis];
    const u64 extent = lesser<u64>(grid.tile[axis], set.array.extents[axis] - start);
    const share own(set.along(window, axis), interval::of(start, extent), set.array.extents[axis],
                    set.pad);
    counts[axis] = own.taken.count;
    is_padded |= own.taken.count != own.taken.extent;
    made.in_tile += static_cast<u32>(own.in_part) * tile_pitch;
    made.in_batch += own.in_window * batch_pitch;
    tile /= grid.along[axis];
    tile_pitch *= static_cast<u32>(extent);
    batch_pitch *= set.extents[axis];
  }
  if (!is_padded) made.size = {counts[0], counts[1], counts[2]};
  return made;
}

WARPPACK_DEVICE visit make_visit(const decode_job& job, u32 touch, u32 tile) {
  if (tile >= touch_table::outside) return {tile, touch, {}};
  return {tile, touch, entry_of(job, tile)};
}

/// Has the grid fill the lists, and returns the number of visits once all of it can read them.
/// `prepare(touch)` is called for each touch. Blocks take their shares by ticket, so none waits for
/// one that is not running. `ticket` is shared memory.
template <bool VisitsOutside, class Prepare>
WARPPACK_DEVICE u32 link_touches(simt::block block, const decode_job& job,
                                 const frame_windows& where, const touch_lists& lists, u32& ticket,
                                 Prepare prepare) {
  const u32 count = where.touches.count;
  const u32 shares = ceil_div(count, block.size());
  for (;;) {
    if (block.thread() == 0) ticket = simt::atomic_count_up(&lists.counters->next_share);
    block.sync();
    const u32 taken = ticket;
    if (taken >= shares) break;
    const u32 touch = taken * block.size() + block.thread();
    if (touch < count) prepare(touch);
    const u32 tile = touch < count ? where.touches.tile_of(where.set, touch) : touch_table::no_tile;
    if (tile != touch_table::no_tile && (VisitsOutside || tile != touch_table::outside)) {
      const u32 next =
          tile == touch_table::outside ? 0 : simt::atomic_swap(&lists.heads[tile], touch + 1);
      lists.links[touch] = make_link(where, touch, tile, next);
      if (next == 0)
        lists.visits[simt::atomic_count_up(&lists.counters->visits)] = make_visit(job, touch, tile);
    }
    simt::order_across_blocks();
    block.sync();
    if (block.thread() == 0) simt::atomic_add(&lists.counters->shares_done, 1);
  }
  if (block.thread() < simt::warp_size) {
    while (simt::atomic_load(&lists.counters->shares_done) != shares) simt::wait_a_moment();
    simt::order_across_blocks();
  }
  block.sync();
  return lists.counters->visits;
}

}  // namespace warppack::windowing
