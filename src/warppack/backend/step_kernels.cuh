// The kernels that run the steps.
#pragma once

#include "warppack/backend/steps.hpp"
#include "warppack/engine/cuda/route/route.hpp"
#include "warppack/simt/collectives.cuh"

namespace warppack::steps {

inline constexpr u32 step_threads = 256;

template <class Step>
struct step_job {
  Step work;
  u64 items;
  u64* sum;  ///< May be null.
};

template <class Step>
struct step_kernel_traits {
  using job_type = step_job<Step>;
  static constexpr u32 max_threads = step_threads;
  static constexpr u32 min_blocks = 4;
};

template <class Step>
struct each_item_kernel : step_kernel_traits<Step> {
  WARPPACK_DEVICE static void run(const step_job<Step>& job) {
    const simt::block block;
    const u64 stride = u64{block.grid_size()} * block.size();
    u64 own = 0;
    for (u64 item = u64{block.index()} * block.size() + block.thread(); item < job.items;
         item += stride) {
      if constexpr (claiming<Step>) {
        // Looking first spares a column of few strings most of its atomics.
        u64* const slot = job.work(item);
        if (slot != nullptr && simt::atomic_load(slot) < ~item) simt::atomic_max(slot, ~item);
      } else {
        own += job.work(item);
      }
    }
    if (job.sum == nullptr) return;
    const simt::warp warp;
    const u64 of_warp = simt::wide_sum(warp, own);
    if (warp.lane() == 0 && of_warp != 0) simt::atomic_add(job.sum, of_warp);
  }
};

/// The consecutive items that the calling warp takes in both passes of `sum_lengths`.
struct warp_part {
  u32 number;
  u64 begin;
  u64 end;

  WARPPACK_DEVICE explicit warp_part(u64 items) {
    const simt::block block;
    const u64 parts = u64{block.grid_size()} * simt::warp_count(block);
    const u64 each = align_up<simt::warp_size>(ceil_div(items, parts));
    number = block.index() * simt::warp_count(block) + simt::warp_index(block);
    begin = lesser(number * each, items);
    end = lesser(begin + each, items);
  }

  /// Calls `visit(item, length)` in all lanes for each 32 items, with a length of 0 past the end.
  /// Several loads are in flight at once, since a warp has little else to hide their latency.
  template <class Visit>
  WARPPACK_DEVICE void for_each_row(const u32* lengths, const Visit& visit) const {
    constexpr u32 rows = 8;
    for (u64 first = begin; first < end; first += rows * simt::warp_size) {
      const u64 own = first + simt::warp().lane();
      u32 loaded[rows];
      WARPPACK_UNROLL
      for (u32 row = 0; row < rows; ++row) {
        loaded[row] = own + row * simt::warp_size < end ? lengths[own + row * simt::warp_size] : 0;
      }
      WARPPACK_UNROLL
      for (u32 row = 0; row < rows; ++row) {
        if (first + row * simt::warp_size < end) visit(own + row * simt::warp_size, loaded[row]);
      }
    }
  }
};

struct sum_parts_kernel : step_kernel_traits<sum_lengths> {
  WARPPACK_DEVICE static void run(const job_type& job) {
    const simt::warp warp;
    const warp_part part(job.items);
    u64 own = 0;
    part.for_each_row(job.work.lengths, [&](u64 /*item*/, u32 length) { own += length; });
    const u64 total = simt::wide_sum(warp, own);
    if (warp.lane() != 0) return;
    job.work.part_sums[part.number] = total;
    if (job.sum != nullptr) simt::atomic_add(job.sum, total);
    if (part.number == 0) job.work.offsets.set(0, 0);
  }
};

struct write_offsets_kernel : step_kernel_traits<sum_lengths> {
  WARPPACK_DEVICE static void run(const job_type& job) {
    const simt::warp warp;
    const warp_part part(job.items);
    u64 earlier = 0;
    WARPPACK_UNROLL_BY(8)
    for (u32 other = warp.lane(); other < part.number; other += simt::warp_size) {
      earlier += job.work.part_sums[other];
    }
    u64 carry = simt::wide_sum(warp, earlier);
    part.for_each_row(job.work.lengths, [&](u64 item, u32 length) {
      // In halves, so that neither sum overflows 32 bits.
      const u64 end = carry + length + simt::exclusive_sum(warp, length & 0xffff) +
                      (u64{simt::exclusive_sum(warp, length >> 16)} << 16);
      if (item < part.end) job.work.offsets.set(item + 1, end);
      carry = warp.shuffle(end, simt::warp_size - 1);
    });
  }
};

/// Adds to `*sum`, unless that is null.
template <class Queue>
void enqueue_step(Queue& queue, const step& work, u64 items, u64* sum) {
  const auto shape_within = [&](u32 most_blocks) {
    const u64 wanted = greater<u64>(ceil_div<u64>(items, step_threads), 1);
    const u32 filling = lesser(8 * queue.limits().multiprocessors, most_blocks);
    return engine::cuda::launch_shape{static_cast<u32>(lesser<u64>(wanted, filling)), step_threads,
                                      0};
  };
  std::visit(
      [&]<class Step>(const Step& own) {
        const step_job<Step> job{own, items, sum};
        if constexpr (std::is_same_v<Step, sum_lengths>) {
          const auto shape = shape_within(sum_lengths::most_parts * simt::warp_size / step_threads);
          queue.template launch<sum_parts_kernel>(shape, job);
          queue.template launch<write_offsets_kernel>(shape, job);
        } else {
          queue.template launch<each_item_kernel<Step>>(shape_within(~u32{0}), job);
        }
      },
      work);
}

}  // namespace warppack::steps
