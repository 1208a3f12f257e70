// Windows of a column. Its groups decode in any order, so each touch has a warp, which decodes only
// the groups that it meets and writes them straight to the batch.
#pragma once

#include "warppack/engine/cuda/light/kernel.cuh"
#include "warppack/engine/cuda/route/route.hpp"
#include "warppack/gather/kernels/touch.cuh"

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
    const transfer whole = flat_share(set, window,
                                      is_outside ? interval::of(0, job.frame.elements)
                                                 : interval::of(u64{tile} * job.frame.tile_elements,
                                                                job.frame.elements_in(tile)));
    const u64 first = whole.to.first + whole.x.before;
    const u32 width = sizeof(T) == 8 ? 8 : set.element_bytes;
    const elements values{job.batch + first * width, whole.x.count, width};
    std::byte* const validity =
        job.batch_validity != nullptr ? job.batch_validity + first : nullptr;

    const fault cause =
        is_outside ? fault::none
                   : decode({job.frame, job.frame, tile,
                             *reinterpret_cast<engine::cuda::light_scratch<T>*>(own.memory)},
                            static_cast<u32>(whole.from.first), values, validity);
    if (cause != fault::none) report_touch(job.outcome, job.window_faults, window, tile, cause);
    if (cause == fault::none && !whole.is_padded()) return;
    complete_share(whole, job.batch, width, cause != fault::none, set.pad);
    if (validity != nullptr) {
      complete_share(whole, job.batch_validity, 1, cause != fault::none,
                     {set.pad.repeats_edge, 0, 0});
    }
  }

  /// Fills `to` with the tile's elements from `begin` on.
  WARPPACK_DEVICE static fault decode(engine::cuda::light_tile<T> tile, u32 begin, elements to,
                                      std::byte* validity) {
    if (!tile.is_plain()) return decode_any(tile, begin, to, validity);
    // Checking first brings the groups into the cache, and leaves the loop its registers.
    if (const fault cause = tile.finish(); cause != fault::none) return cause;
    const simt::warp warp;
    const elements kept{simt::shuffle_pointer(warp, to.data, 0), warp.shuffle(to.count, 0),
                        to.width};
    begin = warp.shuffle(begin, 0);
    WARPPACK_NO_UNROLL
    for (u32 group = begin / group_size; group * group_size < begin + kept.count; ++group) {
      engine::cuda::light_values<T> values;
      if (!tile.read_plain_group(warp, group, values)) return fault::tile_malformed;
      put(tile.crew(), values, group * group_size - begin, kept);
    }
    return fault::none;
  }

  WARPPACK_DEVICE_COLD static fault decode_any(engine::cuda::light_tile<T> tile, u32 begin,
                                               elements to, std::byte* validity) {
    const engine::cuda::light_crew crew = tile.crew();
    WARPPACK_NO_UNROLL
    for (u32 group = begin / group_size; group * group_size < begin + to.count; ++group) {
      engine::cuda::light_values<T> values;
      const u32 valid = tile.read(group, values);
      const u32 start = group * group_size - begin;
      put(crew, values, start, to);
      WARPPACK_NO_UNROLL
      for (u32 i = 0; validity != nullptr && i < engine::cuda::light_crew::share; ++i) {
        const u32 index = start + crew.position(i);
        if (index < to.count) validity[index] = static_cast<std::byte>(valid >> i & 1);
      }
    }
    return tile.finish();
  }

  /// Writes what `to` has of a group that begins at its element `start`, which wraps for a group
  /// that begins before it. Through shared memory, so that neighbouring lanes store neighbours.
  WARPPACK_DEVICE static void put(engine::cuda::light_crew crew,
                                  const engine::cuda::light_values<T>& values, u32 start,
                                  elements to) {
    crew.store(values, {crew.buffer, group_size, sizeof(T)}, 0);
    crew.warp.sync();
    simt::assume_global(to.data);
    const T* const own = reinterpret_cast<const T*>(crew.buffer) + crew.lane();
    start += crew.lane();
    codecs::light::with_width<T>(sizeof(T) == 8 ? 8 : to.width, [&]<class Element>(Element) {
      const auto first = reinterpret_cast<std::uintptr_t>(to.data) +
                         static_cast<i32>(start) * std::ptrdiff_t{sizeof(Element)};
      WARPPACK_UNROLL
      for (u32 i = 0; i < group_size; i += simt::warp_size) {
        if (start + i < to.count) {
          // NOLINTNEXTLINE(performance-no-int-to-ptr): `first` may lie before the batch.
          *reinterpret_cast<Element*>(first + i * sizeof(Element)) = static_cast<Element>(own[i]);
        }
      }
    });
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
