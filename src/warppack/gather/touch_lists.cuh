// Sorting touches by tile at the start of a launch, so that a tile is decoded once however many
// windows meet it.
#pragma once

#include "warppack/gather/calls.hpp"
#include "warppack/gather/workspace.hpp"
#include "warppack/simt/collectives.cuh"
#include "warppack/simt/handoff.cuh"

namespace warppack::windowing {

/// Has the grid fill the lists, and returns the number of visits once all of it can read them.
/// `prepare(touch)` is called for each touch, or with 0 if there is none. Blocks take their shares by
/// ticket, so none waits for one that is not running. `ticket` is shared memory.
template <bool VisitsOutside, class Prepare>
WARPPACK_DEVICE u32 link_touches(simt::block block, const frame_windows& where,
                                 const touch_lists& lists, u32& ticket, Prepare prepare) {
  const u32 count = where.touches.count;
  const u32 shares = ceil_div(greater(count, 1U), block.size());
  for (;;) {
    if (block.thread() == 0) ticket = simt::atomic_count_up(&lists.counters->next_share);
    block.sync();
    const u32 share = ticket;
    if (share >= shares) break;
    const u32 touch = share * block.size() + block.thread();
    if (touch < greater(count, 1U)) prepare(touch);
    const u32 tile = touch < count ? where.touches.tile_of(where.set, touch) : touch_table::no_tile;
    if (tile != touch_table::no_tile && (VisitsOutside || tile != touch_table::outside)) {
      const u32 next = tile == touch_table::outside ? 0 : simt::atomic_swap(&lists.heads[tile], touch + 1);
      lists.links[touch] = next;
      if (next == 0) lists.visits[simt::atomic_count_up(&lists.counters->visits)] = {tile, touch};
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

/// For one thread of a block that has finished a visit. The first visit of each is its own index.
WARPPACK_DEVICE u32 next_visit(simt::block block, const touch_lists& lists) {
  return block.grid_size() + simt::atomic_count_up(&lists.counters->later_visits);
}

}  // namespace warppack::windowing
