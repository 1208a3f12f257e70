// The kernels that run a `fold_job`.
#pragma once

#include <bit>

#include "warppack/comm/fold/fold.hpp"
#include "warppack/comm/fold/fp4_sum.cuh"
#include "warppack/engine/cuda/route/route.hpp"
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
    if (const u64 start = own_start(); start < job.count) fold_block(job, start);
  }

  WARPPACK_DEVICE static u64 own_start() {
    const simt::block block;
    return (u64{block.index()} * max_threads + block.thread()) * codecs::mx::block_elements;
  }

  WARPPACK_DEVICE static void fold_block(const fold_job& job, u64 start) {
    folder<float, block_lanes, false>::run_within(block_format<Element, float, block_lanes>{}, job,
                                                  {{}, start});
  }
};

/// MXFP4 moves so few bytes that f32 arithmetic would take twice as long as memory does.
struct fp4_sum_kernel : block_fold_kernel<codecs::mx::e2m1> {
  static constexpr u64 lead = 4 << 20;  ///< The values by which prefetching runs ahead.

  static bool takes(const fold_job& job) {
    return job.operands > 1 && (job.op == reduction::sum || (job.op == reduction::average &&
                                                             std::has_single_bit(job.operands)));
  }

  WARPPACK_DEVICE static void run(const fold_job& job) {
    const u64 start = own_start();
    if (start >= job.count) return;
    const u64 codes_at = start / 2;
    const u64 scale_at =
        align_up<codecs::mx::block_elements>(job.count) / 2 + start / codecs::mx::block_elements;
    const auto load = [&](u32 operand) {
      const std::byte* const from = job.operand(operand);
      return fp4_block{global_access::read<simt::words<4>>(from + codes_at),
                       global_access::read<u8>(from + scale_at)};
    };
    const fp4_block first = load(0);
    const fp4_block second = load(1);
    // A thread asks for so little that the resident ones cannot keep memory busy.
    if (const u32 operand = simt::block{}.thread() % 8;
        operand < job.operands && start + lead < job.count) {
      simt::prefetch(job.operand(operand) + codes_at + lead / 2);
      if (simt::block{}.thread() < 8)
        simt::prefetch(job.operand(operand) + scale_at + lead / codecs::mx::block_elements);
    }
    fp4_sum sum(first);
    sum.add(second);
    WARPPACK_NO_UNROLL
    for (u32 operand = 2; operand < job.operands; ++operand) sum.add(load(operand));
    if (!sum.is_exact(job.operands)) return fold_block(job, start);

    const fp4_block total =
        sum.encode(job.op == reduction::average ? simt::lowest_bit(job.operands) : 0);
    simt::store(job.to + codes_at, total.codes);
    job.to[scale_at] = static_cast<std::byte>(total.scale);
  }
};

template <class Kernel, class Queue>
void enqueue_block_fold(Queue& queue, const fold_job& job) {
  const u64 blocks = ceil_div<u64>(job.count, Kernel::max_threads * codecs::mx::block_elements);
  queue.template launch<Kernel>({static_cast<u32>(blocks), Kernel::max_threads, 0}, job);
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
    if (job.to_type == wire_type::mxfp8)
      return enqueue_block_fold<block_fold_kernel<e4m3>>(queue, job);
    if (job.to_type == wire_type::mxint8)
      return enqueue_block_fold<block_fold_kernel<int8>>(queue, job);
    if (job.to_type == wire_type::mxfp4 && fp4_sum_kernel::takes(job)) {
      return enqueue_block_fold<fp4_sum_kernel>(queue, job);
    }
    if (job.to_type == wire_type::mxfp4)
      return enqueue_block_fold<block_fold_kernel<e2m1>>(queue, job);
  }
  if (is_integer(job.from_type)) return enqueue_fold_in<i64>(queue, job);
  if (job.works_in_double()) return enqueue_fold_in<double>(queue, job);
  enqueue_fold_in<float>(queue, job);
}

}  // namespace warppack::comm
