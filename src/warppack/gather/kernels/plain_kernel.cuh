// Windows of a plain array, to or from a batch. Each window has a few warps to itself.
#pragma once

#include "warppack/engine/cuda/route/route.hpp"
#include "warppack/gather/geometry/calls.hpp"
#include "warppack/gather/kernels/move.cuh"

namespace warppack::windowing {

struct plain_job {
  plain_call call;
  u32 warps_each;
};

struct plain_kernel {
  using job_type = plain_job;
  static constexpr u32 max_threads = 128;
  static constexpr u32 min_blocks = 8;
  static constexpr u32 warps = max_threads / simt::warp_size;

  WARPPACK_DEVICE static void run(const plain_job& job) {
    const simt::block block;
    const plain_call& call = job.call;
    const window_set& set = call.set;
    const u32 warp = block.index() * warps + block.thread() / simt::warp_size;
    const u32 window = warp / job.warps_each;
    if (window >= set.count) return;
    const movers threads{warp % job.warps_each * simt::warp_size + simt::warp{}.lane(),
                         job.warps_each * simt::warp_size};
    set.for_each_transfer(window, set.array, [&](const transfer& own) {
      move(threads, call.scatters ? own.reversed() : own, call.from, call.to, set.element_bytes,
           set.pad);
    });
  }
};

template <class Queue>
void enqueue_plain(Queue& queue, const plain_call& call) {
  const window_set& set = call.set;
  // Writing parts of rows waits for their ends to be read, so more warps share it.
  const u64 bytes_per_warp = call.scatters && set.extents[0] != set.array.extents[0] ? 2048 : 4096;
  if (set.count * set.elements == 0) return;
  const u64 transfer_bytes = set.extents[0] * set.extents[1] * set.extents[2] * set.element_bytes;
  const u64 warps_each =
      lesser(ceil_div(transfer_bytes, bytes_per_warp), (u64{1} << 31) / set.count);
  const u64 blocks = ceil_div<u64>(set.count * warps_each, plain_kernel::warps);
  queue.template launch<plain_kernel>({static_cast<u32>(blocks), plain_kernel::max_threads, 0},
                                      {call, static_cast<u32>(warps_each)});
}

}  // namespace warppack::windowing
