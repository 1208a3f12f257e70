// The kernels that run a `fold_job`.
#pragma once

#include "warppack/comm/fold.hpp"
#include "warppack/engine/cuda/schedule.hpp"
#include "warppack/simt/machine.cuh"

namespace warppack::comm {

inline constexpr u32 row_elements = 4 * simt::warp_size;
inline constexpr u32 warp_elements = 4 * row_elements;

struct global_access {
  template <class T>
  WARPPACK_DEVICE static T read(const void* from) {
    simt::assume_global(from);
    return *static_cast<const T*>(from);
  }

  template <class T>
  WARPPACK_DEVICE static void write(void* to, const T& value) {
    *static_cast<T*>(to) = value;
  }
};

/// A warp takes 512 values as four rows, with four consecutive values of each row in a lane, so
/// every access is coalesced and eight lanes hold a block.
template <bool Whole>
struct warp_lanes : global_access {
  static constexpr u32 block_quads = 1;
  static constexpr u32 quads = warp_elements / row_elements;
  static constexpr bool is_whole = Whole;

  u64 start;
  u32 left;
  u32 padding;  ///< From `left` to the end of the last block.

  WARPPACK_DEVICE static warp_lanes at(u64 first, u64 count) {
    const u64 start = first + 4 * simt::warp{}.lane();
    const auto before = [&](u64 end) {
      return static_cast<u32>(lesser<u64>(end - lesser(start, end), warp_elements));
    };
    return {{},
            start,
            before(count),
            before(align_up<codecs::mx::block_elements>(count)) - before(count)};
  }

  WARPPACK_DEVICE static u32 offset(u32 q) { return q * row_elements; }

  WARPPACK_DEVICE static void share_peaks(u32 (&peaks)[quads]) {
    const simt::warp warp;
    WARPPACK_UNROLL
    for (u32 distance = 1; distance < codecs::mx::block_elements / 4; distance *= 2) {
      WARPPACK_UNROLL
      for (u32& peak : peaks) peak = greater(peak, warp.shuffle(peak, warp.lane() ^ distance));
    }
  }

  /// Looking first spares nearly all atomics.
  WARPPACK_DEVICE static void raise(u64* word, u64 value) {
    if (simt::atomic_load(word) < value) simt::atomic_max(word, value);
  }
};

/// A lane has a whole block. Where all values are in a block format, accesses are wide enough like
/// this, and a scale is worked out once and not by eight lanes.
struct block_lanes : global_access {
  static constexpr u32 quads = codecs::mx::block_elements / 4;
  static constexpr u32 block_quads = quads;
  static constexpr bool is_whole = true;
  static constexpr u32 left = 0;
  static constexpr u32 padding = 0;

  u64 start;

  WARPPACK_DEVICE static u32 offset(u32 q) { return 4 * q; }
  WARPPACK_DEVICE static void share_peaks(u32* /*peaks*/) {}
};

struct fold_launch {
  fold_job job;
  u64 first;  ///< The value at which the grid begins.
};

/// A `Fast` one takes only whole warps' worth of aligned values, and no `Full` job.
template <class Real, bool Fast>
struct fold_kernel {
  using job_type = fold_launch;
  static constexpr u32 max_threads = 128;
  static constexpr u32 min_blocks = Fast && sizeof(Real) == 4 ? 9 : 4;

  WARPPACK_DEVICE static void run(const fold_launch& launch) {
    const simt::block block;
    const u64 warp =
        u64{block.index()} * (max_threads / simt::warp_size) + block.thread() / simt::warp_size;
    const u64 first = launch.first + warp * warp_elements;
    if (first + (Fast ? warp_elements : 1) > launch.job.count) return;
    using lanes = warp_lanes<Fast>;
    folder<Real, lanes, !Fast>::run(launch.job, lanes::at(first, launch.job.count));
  }
};

/// The middle of an allreduce in a block format.
template <class Element>
struct block_fold_kernel {
  using job_type = fold_job;
  static constexpr u32 max_threads = 128;
  static constexpr u32 min_blocks = 7;

  WARPPACK_DEVICE static void run(const fold_job& job) {
    const simt::block block;
    const u64 start =
        (u64{block.index()} * max_threads + block.thread()) * codecs::mx::block_elements;
    if (start >= job.count) return;
    folder<float, block_lanes, false>::run_within(block_format<Element, float, block_lanes>{}, job,
                                                  {{}, start});
  }
};

template <class Element, class Queue>
void enqueue_block_fold(Queue& queue, const fold_job& job) {
  using kernel = block_fold_kernel<Element>;
  const u64 blocks = ceil_div<u64>(job.count, kernel::max_threads * codecs::mx::block_elements);
  queue.template launch<kernel>({static_cast<u32>(blocks), kernel::max_threads, 0}, job);
}

template <class Real, class Queue>
void enqueue_fold_in(Queue& queue, const fold_job& job) {
  const auto launch = [&]<class Kernel>(Kernel, u64 begin, u64 end) {
    const u64 each = Kernel::max_threads / simt::warp_size * warp_elements;
    if (begin == end) return;
    queue.template launch<Kernel>(
        {static_cast<u32>(ceil_div(end - begin, each)), Kernel::max_threads, 0}, {job, begin});
  };
  const bool is_fast =
      job.is_simple() && is_aligned(job.from, 16) && is_aligned(job.to, 16) && job.stride % 16 == 0;
  const u64 whole = is_fast ? job.count - job.count % warp_elements : 0;
  launch(fold_kernel<Real, true>{}, 0, whole);
  launch(fold_kernel<Real, false>{}, whole, job.count);
}

template <class Queue>
void enqueue_fold(Queue& queue, const fold_job& job) {
  if (job.from_type == job.to_type && job.is_simple() && job.count != 0) {
    using namespace codecs::mx;
    if (job.to_type == wire_type::mxfp8) return enqueue_block_fold<e4m3>(queue, job);
    if (job.to_type == wire_type::mxint8) return enqueue_block_fold<int8>(queue, job);
    if (job.to_type == wire_type::mxfp4) return enqueue_block_fold<e2m1>(queue, job);
  }
  if (is_integer(job.from_type)) return enqueue_fold_in<i64>(queue, job);
  if (job.works_in_double()) return enqueue_fold_in<double>(queue, job);
  enqueue_fold_in<float>(queue, job);
}

}  // namespace warppack::comm
