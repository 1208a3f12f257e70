// What all encoding kernels do around a tile: take it by ticket, and enter it in the frame.
#pragma once

#include "warppack/engine/cuda/kernels/frame_header.cuh"
#include "warppack/engine/cuda/kernels/kernel_job.hpp"
#include "warppack/engine/cuda/kernels/look_back.cuh"

namespace warppack::engine::cuda {

/// For one thread. With `FindsBox`, it leaves the tile's in `box`.
template <bool FindsBox>
WARPPACK_DEVICE void draw_ticket(const encode_job& job, tile_state& state, format::tile_box& box) {
  const u64 ticket = simt::atomic_add(job.next_ticket, 1);
  state.ticket = ticket;
  if constexpr (FindsBox) {
    if (ticket < job.frame.tiling.tile_count) job.frame.tiling.find(ticket, box);
  }
}

/// Also a barrier.
template <bool FindsBox>
WARPPACK_DEVICE u64 take_ticket(simt::block block, const encode_job& job, tile_state& state,
                                format::tile_box& box) {
  if (block.thread() == 0) draw_ticket<FindsBox>(job, state, box);
  block.sync();
  return simt::warp{}.shuffle(state.ticket, 0);
}

/// Waits until all tiles before have their sizes.
WARPPACK_DEVICE u64 find_begin(simt::warp warp, const encode_job& job, u64 tile, u32 size) {
  return place_tile(warp, job.progress, tile, size, job.frame.first_tile_at);
}

/// For one thread. `sum` has the checksum's terms of all of the tile's words.
template <simt::alignment Known>
WARPPACK_DEVICE void enter_in_index(const encode_job& job, u64 tile, format::tile_place place,
                                    u64 sum) {
  const frame_plan& frame = job.frame;
  const u64 word = place.index_word();
  const u64 checksum = frame.checksums ? sum + place.checksum_seed(tile, frame.tile_checksum) : 0;
  simt::store<Known>(job.buffers.frame + index_entry_at(frame, tile),
                     simt::words<4>{static_cast<u32>(word), static_cast<u32>(word >> 32),
                                    static_cast<u32>(checksum), static_cast<u32>(checksum >> 32)});
}

/// One ticket more than there are tiles goes to the header.
WARPPACK_DEVICE void finish_frame(simt::block block, const encode_job& job, u64 ticket) {
  const simt::warp warp;
  const frame_plan& frame = job.frame;
  if (ticket != frame.tiling.tile_count || simt::warp_index(block) != 0) return;
  const u64 size = look_back(warp, job.progress, frame.tiling.tile_count, frame.first_tile_at);
  const bool fits = size <= job.buffers.capacity;
  if (fits) write_header(warp, frame, job.buffers.frame, size);
  if (warp.lane() == 0) {
    *job.result = {size, fits ? status{} : status::of_frame(fault::output_too_small)};
  }
}

}  // namespace warppack::engine::cuda
