// Windows of a column. Its groups decode in any order, so each touch has a warp, which decodes only
// the groups that it meets and writes them straight to the batch.
#pragma once

#include "warppack/engine/cuda/light/kernel.cuh"
#include "warppack/engine/cuda/route/route.hpp"
#include "warppack/gather/kernels/faults.cuh"

namespace warppack::windowing {

struct light_gather_job {
  engine::cuda::light_frame frame;
  frame_windows where;
  std::byte* batch;
  std::byte* batch_validity;
  fault* window_faults;  ///< These start as zeros.
  status* outcome;
  pipeline_set only;  ///< Unless 0, a launch before has done all but the tiles that have these.
};

template <class T>
struct light_gather_kernel {
  using job_type = light_gather_job;
  using elements = codecs::light::elements;
  static constexpr u32 max_threads = engine::cuda::light_kernel<T>::max_threads;
  static constexpr u32 min_blocks = engine::cuda::compiled_tuning.light_gatherer.of(sizeof(T));
  static constexpr u32 group_size = codecs::light::group_size;

  WARPPACK_DEVICE static void run(const light_gather_job& job) {
    const simt::warp warp;
    const engine::cuda::warp_share<T> own;
    const window_set& set = job.where.set;
    if (own.task == 0)
      report_header(warp, check_header(warp, job.frame, job.frame), job.outcome, job.window_faults,
                    set.count);
    if (own.task >= job.where.touches.count) return;
    const auto touch = static_cast<u32>(own.task);
    const u32 tile = job.where.touches.tile_of(set, touch);
    if (tile == touch_table::no_tile) return;

    const bool is_outside = tile == touch_table::outside;
    if (job.only != 0 &&
        (is_outside || !engine::has_pipeline_in(job.only, job.frame, job.frame.bytes, tile)))
      return;

    const u32 window = job.where.touches.window_of(touch);
    const share part(
        set.along(window, 0),
        is_outside ? interval::of(0, job.frame.elements)
                   : interval::of(u64{tile} * job.frame.tile_elements, job.frame.elements_in(tile)),
        job.frame.elements, set.pad);
    const u64 first = window * set.elements + part.in_window + part.taken.before;
    const u32 width = sizeof(T) == 8 ? 8 : set.element_bytes;
    const elements values{job.batch + first * width, part.taken.count, width};
    std::byte* const validity =
        job.batch_validity != nullptr ? job.batch_validity + first : nullptr;

    const fault cause =
        is_outside ? fault::none
                   : decode({job.frame, job.frame, tile,
                             *reinterpret_cast<engine::cuda::light_scratch<T>*>(own.memory)},
                            static_cast<u32>(part.in_part), values, validity);
    if (cause != fault::none && warp.lane() == 0) {
      simt::atomic_max(&job.outcome->word, status::of_tile(cause, tile).word);
      if (job.window_faults != nullptr) job.window_faults[window] = cause;
    }
    if (cause == fault::none && part.taken.count == part.taken.extent) return;
    complete(values, part.taken, cause != fault::none, set.pad);
    if (validity != nullptr) {
      complete({validity, values.count, 1}, part.taken, cause != fault::none,
               {set.pad.repeats_edge, 0, 0});
    }
  }

  /// Fills `to` with the tile's elements from `begin` on.
  WARPPACK_DEVICE static fault decode(engine::cuda::light_tile<T> tile, u32 begin, elements to,
                                      std::byte* validity) {
    const engine::cuda::light_crew crew = tile.crew();
    WARPPACK_NO_UNROLL
    for (u32 group = begin / group_size; group * group_size < begin + to.count; ++group) {
      engine::cuda::light_values<T> values;
      const u32 valid = tile.read(group, values);
      const u32 start = group * group_size - begin;  // It wraps for what precedes the window.
      // Through shared memory, so that neighbouring lanes store neighbouring elements.
      crew.store(values, {crew.buffer, group_size, sizeof(T)}, 0);
      crew.warp.sync();
      WARPPACK_UNROLL
      for (u32 i = 0; i < engine::cuda::light_crew::share; ++i) {
        const u32 index = i * simt::warp_size + crew.lane();
        if (start + index < to.count)
          to.set(start + index, reinterpret_cast<const T*>(crew.buffer)[index]);
      }
      WARPPACK_NO_UNROLL
      for (u32 i = 0; validity != nullptr && i < engine::cuda::light_crew::share; ++i) {
        const u32 index = start + crew.position(i);
        if (index < to.count) validity[index] = static_cast<std::byte>(valid >> i & 1);
      }
    }
    return tile.finish();
  }

  /// Clears a run whose tile has failed, and pads it on both sides.
  WARPPACK_DEVICE_COLD static void complete(elements run, reach taken, bool has_failed,
                                            padding pad) {
    const simt::warp warp;
    warp.sync();  // Lanes now read and overwrite what others wrote.
    std::byte* const first = run.data - u64{taken.before} * run.width;
    for (u64 at = warp.lane(); at < taken.extent; at += simt::warp_size) {
      const auto index = static_cast<u32>(at);
      if (taken.has(index) && !has_failed) continue;
      T value = static_cast<T>(pad.bits);
      if (taken.has(index) || pad.repeats_edge)
        value = has_failed ? 0 : run.at<T>(taken.nearest(index));
      elements{first + at * run.width, 1, run.width}.set(0, value);
    }
  }
};

template <class Queue>
void enqueue_light_gather(Queue& queue, const gather_call& call, pipeline_set only,
                          status* outcome) {
  const light_gather_job job{
      {engine::cuda::shorten(*call.plan), {call.frame.data(), call.frame.size()}},
      call.where,
      call.output.values.data(),
      data_or_null(call.output.validity),
      data_or_null(call.output.window_faults),
      outcome,
      only};
  const u32 width = size_of(call.plan->type);
  const auto shape = engine::cuda::light_shape(greater(call.where.touches.count, 1U), width);
  if (width == 8) return queue.template launch<light_gather_kernel<u64>>(shape, job);
  queue.template launch<light_gather_kernel<u32>>(shape, job);
}

}  // namespace warppack::windowing
