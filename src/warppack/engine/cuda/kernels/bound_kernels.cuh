// The launches that write a frame's bound table: for a relative bound a search for the range, and
// then one thread's arithmetic.
#pragma once

#include "warppack/codecs/field/bound.hpp"
#include "warppack/engine/job.hpp"
#include "warppack/simt/collectives.cuh"

namespace warppack::engine::cuda {

struct bound_job {
  format::bound_table wanted;
  dtype type;
  u64 elements;
  encode_buffers buffers;
  u32 table_at;
  /// The `ordered` lowest value's negative, and the highest. They start as zeros, and are null if
  /// the range is not to be found.
  u64* extremes;
};

/// Words that compare as the doubles do, and are never zero.
WARPPACK_DEVICE u64 ordered(double value) {
  const auto bits = codecs::field::bits_as<u64>(value + 0.0);
  return bits >> 63 != 0 ? ~bits : bits | u64{1} << 63;
}

WARPPACK_DEVICE double from_ordered(u64 word) {
  return codecs::field::bits_as<double>(word >> 63 != 0 ? word ^ u64{1} << 63 : ~word);
}

struct range_kernel {
  using job_type = bound_job;
  static constexpr u32 max_threads = 256;
  static constexpr u32 min_blocks = 4;
  static constexpr u32 depth = 8;

  WARPPACK_DEVICE static void run(const bound_job& job) {
    codecs::field::with_format(job.type, [&](auto format) { search(job, format); });
  }

  template <class Format>
  WARPPACK_DEVICE static void search(const bound_job& job, Format format) {
    using bits = typename Format::bits;
    using real = typename Format::real;
    constexpr auto not_a_number = static_cast<bits>(~bits{});
    const simt::block block;
    const simt::warp warp;
    const codecs::field::fill_rules<real> rules(job.wanted);
    const auto* const values = reinterpret_cast<const bits*>(job.buffers.values);
    const std::byte* const validity = job.buffers.validity;
    auto lowest = static_cast<real>(job.wanted.lowest);
    auto highest = static_cast<real>(job.wanted.highest);
    for (u64 first = u64{block.index()} * depth * max_threads + block.thread();
         first < job.elements; first += u64{block.grid_size()} * depth * max_threads) {
      bits loaded[depth];
      WARPPACK_UNROLL
      for (u32 k = 0; k < depth; ++k) {
        const u64 i = first + k * max_threads;
        const bool counts = i < job.elements && (validity == nullptr || validity[i] != std::byte{});
        loaded[k] = counts ? values[i] : not_a_number;
      }
      WARPPACK_UNROLL
      for (const bits stored : loaded) {
        const real value = format.widen(stored);
        if (!rules.is_data(value)) continue;
        lowest = lesser(lowest, value);
        highest = greater(highest, value);
      }
    }
    u64 extremes[] = {ordered(-lowest), ordered(highest)};
    WARPPACK_UNROLL
    for (u32 i = 0; i < 2; ++i) {
      for (u32 distance = 1; distance < simt::warp_size; distance *= 2) {
        extremes[i] = greater(extremes[i], warp.shuffle(extremes[i], warp.lane() ^ distance));
      }
      if (warp.lane() == 0) simt::atomic_max(job.extremes + i, extremes[i]);
    }
  }
};

struct bound_kernel {
  using job_type = bound_job;
  static constexpr u32 max_threads = simt::warp_size;
  static constexpr u32 min_blocks = 1;

  WARPPACK_DEVICE static void run(const bound_job& job) {
    if (simt::block{}.thread() != 0) return;
    format::bound_table table = job.wanted;
    if (job.extremes != nullptr) {
      table.lowest = 0.0 - from_ordered(job.extremes[0]);
      table.highest = from_ordered(job.extremes[1]);
    }
    store_le(job.buffers.frame + job.table_at, codecs::field::resolve(table, job.type));
  }
};

template <class Queue>
void enqueue_bound(Queue& queue, const frame_plan& frame, const encode_buffers& buffers,
                   u64* extremes) {
  const bound_job job{frame.wanted_bound, frame.type, frame.tiling.elements, buffers,
                      frame.header_bytes, extremes};
  if (frame.finds_range) {
    const u64 wanted = job.elements / (range_kernel::depth * range_kernel::max_threads) + 1;
    const auto blocks = static_cast<u32>(lesser<u64>(wanted, 8 * queue.limits().multiprocessors));
    queue.template launch<range_kernel>({blocks, range_kernel::max_threads, 0}, job);
  }
  queue.template launch<bound_kernel>({1, bound_kernel::max_threads, 0}, job);
}

}  // namespace warppack::engine::cuda
