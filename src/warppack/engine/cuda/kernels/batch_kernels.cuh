// The decoding kernels again, over a list of frames in device memory.
#pragma once

#include "warppack/engine/cuda/mixed/kernel.cuh"
#include "warppack/engine/cuda/route/frame_batch.hpp"

namespace warppack::engine::cuda {

/// The frame that `task` belongs to. The lanes probe side by side, so 1,024 take two steps.
WARPPACK_DEVICE u32 find_frame(simt::warp warp, const frame_list& list, u64 task) {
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

/// One task of a list, with what a single frame's job has.
template <class Plan>
struct listed_job {
  const Plan& frame;
  const operation* operations;
  const decode_buffers& buffers;
  status* outcome;
  arena_place arena;
  u64 tile;

  WARPPACK_DEVICE static listed_job of(const frame_list& list, u64 task) {
    const u32 index = find_frame({}, list, task);
    const listed_frame& own = list.frames[index];
    const auto at = [&](u64 offset) { return list.memory + simt::warp{}.shuffle(offset, 0); };
    return {*reinterpret_cast<const Plan*>(at(own.places.plan_at)),
            reinterpret_cast<const operation*>(at(own.places.operations_at)),
            own.buffers,
            list.outcomes + own.number,
            list.arena,
            simt::warp{}.shuffle(task - list.first_tasks[index], 0)};
  }
};

/// Where a batch keeps a frame's header, or its `warp_plan`.
WARPPACK_DEVICE const std::byte* after_plan(const tile_plan& listed) {
  return reinterpret_cast<const std::byte*>(&listed) +
         format::padded(u32{offsetof(tile_plan, operations)});
}

/// For a `mixed_kernel`.
struct listed_tasks {
  using job_type = frame_list;

  WARPPACK_DEVICE static u64 count(const frame_list& list) { return list.tasks; }

  WARPPACK_DEVICE static mixed_task at(const frame_list& list, u64 task) {
    const auto job = listed_job<tile_plan>::of(list, task);
    return {job.frame, job.operations, warps_of(job.frame), job.buffers, job.outcome,
            job.arena, job.tile};
  }

  WARPPACK_DEVICE static mixed_task of_lane(const frame_list& list, u64 task) {
    u32 index = 0;
    for (u32 count = list.count; count > 1; count -= count / 2) {
      if (list.first_tasks[index + count / 2] <= task) index += count / 2;
    }
    const listed_frame& own = list.frames[index];
    const auto& frame = *reinterpret_cast<const tile_plan*>(list.memory + own.places.plan_at);
    return {frame,
            reinterpret_cast<const operation*>(list.memory + own.places.operations_at),
            warps_of(frame),
            own.buffers,
            list.outcomes + own.number,
            list.arena,
            task - list.first_tasks[index]};
  }

 private:
  WARPPACK_DEVICE static const warp_plan& warps_of(const tile_plan& listed) {
    return *reinterpret_cast<const warp_plan*>(after_plan(listed));
  }
};

template <class T>
struct light_batch_kernel {
  using job_type = frame_list;
  static constexpr u32 max_threads = light_kernel<T>::max_threads;
  static constexpr u32 min_blocks = light_kernel<T>::min_blocks;

  WARPPACK_DEVICE static void run(const frame_list& list) {
    const warp_share<T> own;
    if (own.task >= list.tasks) return;
    const auto job = listed_job<light_plan>::of(list, own.task);
    if (begin_light_task(job, job.tile)) restore_light_tile<T>(job, job.tile, own.memory);
  }
};

template <class Coder>
struct batch_kernel {
  using job_type = frame_list;
  using single = decode_kernel<Coder>;
  static constexpr u32 max_threads = single::max_threads;
  static constexpr u32 min_blocks = single::min_blocks;

  WARPPACK_DEVICE static void run(const frame_list& list) {
    const simt::block block;
    for (u64 task = block.index(); task < list.tasks; task += block.grid_size()) {
      const auto job = listed_job<frame_plan>::of(list, task);
      if (job.tile == 0) single::report_header(block, job, after_plan(job.frame));
      if (job.tile < job.frame.tiling.tile_count &&
          job.buffers.frame_bytes >= job.frame.first_tile_at) {
        single::restore_tile(block, job, job.tile);
      }
    }
  }
};

template <class Queue>
void enqueue_batch(Queue& queue, const batch_launches& launches) {
  if (launches.outcomes.empty()) return;
  queue.zero(launches.outcomes.data(), launches.outcomes.size_bytes());
  for (const batch_launch& each : launches.each) {
    if (each.kernel.kind == kernel_class::light) {
      with_word(each.kernel, [&]<class Word>(Word) {
        queue.template launch<light_batch_kernel<Word>>(each.shape, each.list);
      });
    } else if (each.kernel.kind == kernel_class::mixed) {
      with_word(each.kernel, [&]<class Word>(Word) {
        queue.template launch<mixed_kernel<Word, listed_tasks>>(
            mixed_shape(each.shape, each.list.tasks), each.list);
      });
    } else {
      with_coder(each.kernel, [&]<class Coder>(Coder) {
        queue.template launch<batch_kernel<Coder>>(each.shape, each.list);
      });
    }
  }
}

}  // namespace warppack::engine::cuda
