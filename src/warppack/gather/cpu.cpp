// Windows of plain arrays.
#include "warppack/gather/cpu.hpp"

#include "warppack/core/threads.hpp"
#include "warppack/gather/geometry/calls.hpp"
#include "warppack/gather/host/move.hpp"

namespace warppack::cpu {
namespace {

/// Less than this is not worth waking a thread for.
constexpr u64 batch_bytes_per_thread = 256 << 10;

/// Runs `work(begin, end)` on ranges that make up `count` items.
template <class Work>
void in_ranges(u64 count, u64 bytes, u32 threads, const Work& work) {
  const u32 ranges = thread_count(threads, lesser(count, bytes / batch_bytes_per_thread));
  for_each_task(ranges, ranges,
                [&](u64 range) { work(count * range / ranges, count * (range + 1) / ranges); });
}

}  // namespace

void gather(const plain_layout& layout, std::span<const std::byte> array, const windows& chosen,
            std::span<std::byte> batch, u32 threads) {
  const windowing::window_set set = windowing::plain_gather(layout, array, chosen, batch).set;
  if (batch.empty()) return;
  in_ranges(set.count, batch.size(), threads, [&](u64 begin, u64 end) {
    for (u64 window = begin; window < end; ++window) {
      set.for_each_transfer(window, set.array, [&](const windowing::transfer& job) {
        move_on_host(job, array.data(), batch.data(), set.element_bytes, set.pad);
      });
    }
  });
}

void scatter(const plain_layout& layout, std::span<std::byte> array, const windows& chosen,
             std::span<const std::byte> batch, u32 threads) {
  const windowing::window_set set = windowing::plain_scatter(layout, array, chosen, batch).set;
  if (batch.empty() || array.empty()) return;
  // A thread has a band of the array to itself and takes the windows in order, so the last one
  // wins.
  const u32 axis = greater(set.array_rank, 1U) - 1;
  const u64 slice_bytes = array.size() / set.array.extents[axis];
  in_ranges(set.array.extents[axis], batch.size(), threads, [&](u64 begin, u64 end) {
    windowing::array_part band = set.array;
    band.start[axis] = begin;
    band.extents[axis] = end - begin;
    for (u64 window = 0; window < set.count; ++window) {
      if (!set.along(window, axis).meets(windowing::interval::of(begin, end - begin))) continue;
      set.for_each_transfer(window, band, [&](const windowing::transfer& job) {
        move_on_host(job.reversed(), batch.data(), array.data() + begin * slice_bytes,
                     set.element_bytes);
      });
    }
  });
}

}  // namespace warppack::cpu
