// Sorting touches by tile at the start of a launch, so that a tile is decoded once however many
// windows meet it.
#pragma once

#include "warppack/gather/geometry/calls.hpp"
#include "warppack/gather/kernels/piece.cuh"
#include "warppack/gather/kernels/slot_decoder.cuh"
#include "warppack/gather/kernels/workspace.hpp"
#include "warppack/simt/collectives.cuh"
#include "warppack/simt/handoff.cuh"

namespace warppack::windowing {

WARPPACK_DEVICE piece piece_of(const frame_windows& where, u32 touch, u32 tile,
                               const std::byte* batch) {
  const window_set& set = where.set;
  const tile_grid& grid = where.touches.grid;
  if (tile >= touch_table::outside || set.rank > 3) return {};
  const u32 window = where.touches.window_of(touch);
  u64 extents[3];
  const auto share_along = [&](u32 axis) {
    const auto [start, extent] = grid.take_axis(axis, set.array.extents[axis], tile);
    extents[axis] = extent;
    return share(set.along(window, axis), interval::of(start, extent), set.array.extents[axis],
                 set.pad);
  };
  const share x = share_along(0);
  const share y = share_along(1);
  const share z = share_along(2);
  const transfer own = make_transfer(
      {0, extents[0], extents[0] * extents[1]},
      {window * set.elements, set.extents[0], set.extents[0] * set.extents[1]}, x, y, z);
  if (own.is_padded()) return {};
  return make_piece({own.x.extent, own.y.extent, own.z.extent}, own.from, own.to, batch,
                    set.element_bytes);
}

/// `no_tile` also if the tile has one of the pipelines that are `skipped`.
WARPPACK_DEVICE u32 tile_to_visit(const decode_job& job, const frame_windows& where, u32 touch,
                                  pipeline_set skipped) {
  const u32 tile = where.touches.tile_of(where.set, touch);
  const bool is_skipped = skipped != 0 && tile < touch_table::outside &&
                          engine::has_pipeline_in(skipped, job.frame, job.buffers.frame, tile);
  return is_skipped ? touch_table::no_tile : tile;
}

WARPPACK_DEVICE visit make_visit(const decode_job& job, u32 touch, u32 tile) {
  if (tile >= touch_table::outside) return {tile, touch, {}};
  return {tile, touch, entry_of(job, tile)};
}

/// Has the grid fill the lists, and returns the number of visits once all of it can read them.
/// `prepare(touch, tile)` is called for each touch, and returns its piece. Blocks take their shares
/// by ticket, so none waits for one that is not running. `ticket` is shared memory.
template <bool VisitsOutside, class Prepare>
WARPPACK_DEVICE u32 link_touches(simt::block block, const decode_job& job,
                                 const frame_windows& where, const touch_lists& lists, u32& ticket,
                                 Prepare prepare, pipeline_set skipped = 0) {
  const u32 count = where.touches.count;
  const u32 shares = ceil_div(count, block.size());
  for (;;) {
    if (block.thread() == 0) ticket = simt::atomic_count_up(&lists.counters->next_share);
    block.sync();
    const u32 taken = ticket;
    if (taken >= shares) break;
    const u32 touch = taken * block.size() + block.thread();
    const u32 tile =
        touch < count ? tile_to_visit(job, where, touch, skipped) : touch_table::no_tile;
    piece own = touch < count ? prepare(touch, tile) : piece{};
    if (tile != touch_table::no_tile && (VisitsOutside || tile != touch_table::outside)) {
      own.next =
          tile == touch_table::outside ? 0 : simt::atomic_swap(&lists.heads[tile], touch + 1);
      lists.links[touch] = own;
      if (own.next == 0)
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
