#include "warppack/array/cpu.hpp"
#include "warppack/backend/executor.hpp"
#include "warppack/batch/cpu.hpp"
#include "warppack/core/threads.hpp"
#include "warppack/gather/cpu.hpp"

namespace warppack {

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
                                const windows& chosen, batch_output batch, status* outcome,
                                held<std::byte>& /*workspace*/) {
  *outcome = cpu::try_gather(described, frame, chosen, batch, threads());
}

void cpu_executor::code_chunks(batch::chunk_task task, const batch::chunk_options& options,
                               const batch::chunk_arrays& chunks) {
  const bool compresses = task == batch::chunk_task::compress;
  (compresses ? batch::cpu::compress : batch::cpu::decompress)(options, chunks, threads());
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
