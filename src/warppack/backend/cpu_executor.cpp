#include <atomic>

#include "warppack/array/cpu.hpp"
#include "warppack/backend/executor.hpp"
#include "warppack/batch/cpu.hpp"
#include "warppack/core/threads.hpp"
#include "warppack/gather/cpu.hpp"

namespace warppack {
namespace {

template <class Step>
u64 run_items(const Step& work, u64 begin, u64 end) {
  u64 sum = 0;
  for (u64 item = begin; item < end; ++item) sum += work(item);
  return sum;
}

u64 run_items(const steps::claim_slots& work, u64 begin, u64 end) {
  for (u64 row = begin; row < end; ++row) {
    u64* const slot = work(row);
    if (slot == nullptr) continue;
    const std::atomic_ref<u64> claim(*slot);
    u64 seen = claim.load(std::memory_order_relaxed);
    while (seen < ~row && !claim.compare_exchange_weak(seen, ~row, std::memory_order_relaxed)) {
    }
  }
  return 0;
}

u64 run_items(const steps::sum_lengths& work, u64 begin, u64 end) {
  u64 sum = 0;
  work.store(begin, sum);
  for (u64 item = begin; item < end; ++item) {
    sum += work.lengths[item];
    work.store(item + 1, sum);
  }
  return sum;
}

u64 run_items(const steps::copy_cuts& work, u64 begin, u64 end) {
  while (begin < end) {
    const steps::copy_cuts::row row = work.row_at(begin);
    const u64 count = lesser<u64>(row.count, end - begin);
    if (row.from_step == 1 && row.to_step == 1) {
      std::memcpy(work.result + row.to * work.width, work.tiles + row.from * work.width,
                  count * work.width);
    } else {
      for (u64 i = 0; i < count; ++i)
        work.move(row.from + i * row.from_step, row.to + i * row.to_step);
    }
    begin += count;
  }
  return 0;
}

}  // namespace

void cpu_executor::fill(void* to, u8 value, u64 bytes) {
  if (bytes != 0) std::memset(to, value, bytes);
}

void cpu_executor::copy(void* to, const void* from, u64 bytes) {
  if (bytes != 0) std::memcpy(to, from, bytes);
}

held_bytes cpu_executor::receive(u64 bytes, const producer& produce) {
  constexpr u64 each = host_pool::huge_page_bytes;
  const held<std::byte> made = allocate_bytes(bytes);
  for_each_task(ceil_div(bytes, each), threads(), [&](u64 part) {
    produce(part * each, made.span().subspan(part * each, lesser(each, bytes - part * each)));
  });
  return made;
}

void cpu_executor::encode_async(const descriptor& described, array_input input,
                                std::span<std::byte> frame, compress_result* result,
                                held<std::byte>& /*workspace*/) {
  *result = cpu::try_compress(described, input, frame, threads());
}

void cpu_executor::decode_async(const decode_task& task, status* outcome,
                                held<std::byte>& /*workspace*/) {
  *outcome = cpu::try_decompress(task.described, task.frame, task.output, threads());
}

void cpu_executor::gather_async(const descriptor& described, std::span<const std::byte> frame,
                                const windows& chosen, std::span<std::byte> batch, status* outcome,
                                held<std::byte>& /*workspace*/) {
  *outcome = cpu::try_gather(described, frame, chosen, {batch}, threads());
}

void cpu_executor::code_chunks(batch::chunk_task task, const batch::chunk_options& options,
                               const batch::chunk_arrays& chunks) {
  const bool compresses = task == batch::chunk_task::compress;
  (compresses ? batch::cpu::compress : batch::cpu::decompress)(options, chunks, threads());
}

void cpu_executor::run(const steps::step& work, u64 items, u64* sum) {
  const bool is_serial = std::holds_alternative<steps::sum_lengths>(work);
  const u64 each = is_serial ? greater<u64>(items, 1) : 1 << 16;
  std::atomic<u64> total = 0;
  for_each_task(greater<u64>(ceil_div(items, each), 1), threads(), [&](u64 part) {
    const u64 end = lesser((part + 1) * each, items);
    total += std::visit([&](const auto& own) { return run_items(own, part * each, end); }, work);
  });
  if (sum != nullptr) *sum += total;
}

held<const status> cpu_executor::decode_all_async(std::span<const decode_task> tasks) {
  const auto outcomes =
      std::make_shared<std::vector<status>>(cpu::try_decompress(tasks, threads()));
  return {*outcomes, outcomes};
}

void cpu_executor::follow(cuda_event event) { engine::cuda::wait_on_host(event); }

/// It keeps no state, so all lanes are itself. Half of them may be waiting for their delivery.
u32 cpu_executor::lane_count() const { return 2 * thread_count(threads(), 4096); }

}  // namespace warppack
