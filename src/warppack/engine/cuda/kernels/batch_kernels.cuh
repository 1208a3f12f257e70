// The decoding kernels again, over a list of frames in device memory.
#pragma once

#include "warppack/engine/cuda/coders/interpreter.cuh"
#include "warppack/engine/cuda/kernels/decode_kernel.cuh"
#include "warppack/engine/cuda/light/kernel.cuh"
#include "warppack/engine/cuda/route/frame_batch.hpp"

namespace warppack::engine::cuda {

/// The job that `task` belongs to. The lanes probe side by side, so 1,024 jobs take two steps.
template <class Job>
WARPPACK_DEVICE u32 find_job(simt::warp warp, const job_list<Job>& list, u64 task) {
  u32 first = 0;
  for (u32 count = list.count; count > 1;) {
    const u32 step = ceil_div(count, simt::warp_size);
    const u32 probe = warp.lane() * step;
    const u32 skipped =
        step *
        (simt::popcount(warp.ballot(probe < count && list.first_tasks[first + probe] <= task)) - 1);
    first += skipped;
    count = lesser(step, count - skipped);
  }
  return first;
}

struct light_batch_kernel {
  using job_type = job_list<light_job>;
  static constexpr u32 max_threads = light_kernel<u64>::max_threads;
  static constexpr u32 min_blocks = light_kernel<u64>::min_blocks;

  WARPPACK_DEVICE static void run(const job_type& list) {
    const warp_share<u64> own;
    if (own.task >= list.tasks) return;
    const u32 index = find_job({}, list, own.task);
    const light_job& job = list.jobs[index];
    const u64 tile = own.task - list.first_tasks[index];
    if (size_of(job.frame.type) == 8) return restore_light_tile<u64>(job, tile, own.memory);
    restore_light_tile<u32>(job, tile, own.memory);
  }
};

struct heavy_batch_kernel {
  using job_type = job_list<decode_job>;
  using single = decode_kernel<interpreter>;
  static constexpr u32 max_threads = single::max_threads;
  static constexpr u32 min_blocks = single::min_blocks;

  WARPPACK_DEVICE static void run(const job_type& list) {
    const simt::block block;
    for (u64 task = block.index(); task < list.tasks; task += block.grid_size()) {
      const u32 index = find_job({}, list, task);
      const decode_job& job = list.jobs[index];
      const u64 tile = task - list.first_tasks[index];
      if (tile == 0) single::report_header(block, job);
      if (tile < job.frame.tiling.tile_count &&
          job.buffers.frame_bytes >= job.frame.first_tile_at) {
        single::restore_tile(block, job, tile);
      }
    }
  }
};

template <class Queue>
void enqueue_batch(Queue& queue, const batch_launches& launches) {
  if (launches.outcomes.empty()) return;
  queue.zero(launches.outcomes.data(), launches.outcomes.size_bytes());
  if (launches.light.count != 0) {
    queue.template launch<light_batch_kernel>(light_shape<u64>(launches.light.tasks),
                                              launches.light);
  }
  if (launches.heavy.count != 0)
    queue.template launch<heavy_batch_kernel>(launches.heavy_shape, launches.heavy);
}

}  // namespace warppack::engine::cuda
