#include "warppack/table/executor.hpp"

#include <atomic>

#include "warppack/array/cpu.hpp"
#include "warppack/array/cuda.hpp"
#include "warppack/core/host_bytes.hpp"
#include "warppack/core/threads.hpp"
#include "warppack/table/launch.hpp"

namespace warppack::table {
namespace {

namespace gpu = engine::cuda;

template <class Step>
u64 run_items(const Step& work, u64 begin, u64 end) {
  u64 sum = 0;
  for (u64 item = begin; item < end; ++item) sum += work(item);
  return sum;
}

u64 run_items(const claim_slots& work, u64 begin, u64 end) {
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

u64 run_items(const sum_lengths& work, u64 begin, u64 end) {
  u64 sum = 0;
  work.store(begin, sum);
  for (u64 item = begin; item < end; ++item) {
    sum += work.lengths[item];
    work.store(item + 1, sum);
  }
  return sum;
}

held<std::byte> hold(buffer memory) {
  const auto owner = std::make_shared<buffer>(std::move(memory));
  return {owner->span(), owner};
}

}  // namespace

held<std::byte> executor::zeros(u64 bytes) {
  held<std::byte> made = allocate_bytes(bytes);
  fill(made.data(), 0, bytes);
  return made;
}

u64 executor::count(const step& work, u64 items) {
  const held<std::byte> place = zeros(sizeof(u64));
  run(work, items, reinterpret_cast<u64*>(place.data()));
  u64 sum = 0;
  copy(&sum, place.data(), sizeof sum);
  wait();
  return sum;
}

held<std::byte> cpu_executor::allocate_bytes(u64 bytes) {
  if (bytes == 0) return {};
  const std::shared_ptr<std::byte[]> owner = make_host_bytes(bytes);
  return {{owner.get(), bytes}, owner};
}

void cpu_executor::fill(void* to, u8 value, u64 bytes) {
  if (bytes != 0) std::memset(to, value, bytes);
}

void cpu_executor::copy(void* to, const void* from, u64 bytes) {
  if (bytes != 0) std::memcpy(to, from, bytes);
}

held_bytes cpu_executor::receive(u64 bytes,
                                 const std::function<void(std::span<std::byte>)>& produce) {
  const held<std::byte> made = allocate_bytes(bytes);
  produce(made.span());
  return made;
}

void cpu_executor::run(const step& work, u64 items, u64* sum) {
  const u64 each = std::holds_alternative<sum_lengths>(work) ? greater<u64>(items, 1) : 1 << 16;
  const u64 parts = greater<u64>(ceil_div(items, each), 1);
  std::atomic<u64> next = 0;
  std::atomic<u64> total = 0;
  run_workers(thread_count(threads_, parts), [&](u32) {
    for (u64 part = next++; part < parts; part = next++) {
      const u64 end = lesser((part + 1) * each, items);
      total += std::visit([&](const auto& own) { return run_items(own, part * each, end); }, work);
    }
  });
  if (sum != nullptr) *sum += total;
}

held_bytes cpu_executor::encode(const descriptor& described, array_input input) {
  const auto frame =
      std::make_shared<const std::vector<std::byte>>(cpu::compress(described, input, threads_));
  return {*frame, frame};
}

void cpu_executor::decode(const decode_task& task) {
  check(cpu::try_decompress(task.described, task.frame, task.output, threads_));
}

void cpu_executor::decode_all(std::span<const decode_task> tasks) {
  cpu::decompress(tasks, threads_);
}

void cpu_executor::follow(cuda_event event) { gpu::wait_on_host(event); }

int cuda_executor::device() const { return gpu::current_device(); }

held<std::byte> cuda_executor::allocate_bytes(u64 bytes) {
  return hold(buffer(bytes, stream_, *resource_));
}

void cuda_executor::fill(void* to, u8 value, u64 bytes) {
  gpu::fill_async(to, value, bytes, stream_);
}

void cuda_executor::copy(void* to, const void* from, u64 bytes) {
  gpu::copy_async(to, from, bytes, stream_);
}

held_bytes cuda_executor::receive(u64 bytes,
                                  const std::function<void(std::span<std::byte>)>& produce) {
  if (bytes > staging_.size()) {
    staging_ = {};
    staging_ = buffer(bytes + bytes / 8, stream_, gpu::pinned_memory());
  }
  produce(staging_.span().first(bytes));
  const held<std::byte> made = allocate_bytes(bytes);
  copy(made.data(), staging_.data(), bytes);
  wait();
  return made;
}

void cuda_executor::run(const step& work, u64 items, u64* sum) {
  launch_async(work, items, sum, stream_);
}

void cuda_executor::wait() { gpu::synchronize(stream_); }

held_bytes cuda_executor::encode(const descriptor& described, array_input input) {
  return hold(cuda::compress(described, input, stream_, *resource_));
}

void cuda_executor::decode(const decode_task& task) {
  cuda::decompress(task.described, task.frame, task.output, stream_, *resource_);
}

void cuda_executor::decode_all(std::span<const decode_task> tasks) {
  cuda::decompress(tasks, stream_, *resource_);
}

std::shared_ptr<cuda_event> cuda_executor::record_event() { return gpu::record_event(stream_); }

void cuda_executor::follow(cuda_event event) { gpu::wait_on_stream(event, stream_); }

}  // namespace warppack::table
