#include "warppack/array/many.hpp"

#include "warppack/core/error.hpp"
#include "warppack/core/threads.hpp"
#include "warppack/engine/cpu/engine.hpp"
#include "warppack/engine/cuda/engine.hpp"

namespace warppack {
namespace {

template <class Call>
auto naming_task(std::size_t task, const Call& call) {
  try {
    return call();
  } catch (const error& failure) {
    throw error(failure.kind(), "task ", task, ": ", failure.what());
  }
}

engine::decode_buffers buffers_of(std::span<const decode_task> tasks, std::size_t number) {
  const decode_task& task = tasks[number];
  return naming_task(number, [&] {
    task.described.refuse_difference();
    return checked_buffers(task.described, task.frame, task.output);
  });
}

}  // namespace

void check(std::span<const status> outcomes) {
  for (std::size_t task = 0; task < outcomes.size(); ++task)
    naming_task(task, [&] { check(outcomes[task]); });
}

std::vector<status> cpu::try_decompress(std::span<const decode_task> tasks, u32 threads) {
  std::vector<engine::decode_buffers> buffers;
  u64 bytes = 0;
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    buffers.push_back(buffers_of(tasks, task));
    bytes += tasks[task].described.uncompressed_size();
  }
  // Threads share out the frames if there are enough, and else each frame's tiles.
  const u32 wanted = thread_count(threads, bytes >> 18);
  const u32 workers = tasks.size() >= std::size_t{2} * wanted ? wanted : 1;
  std::vector<status> outcomes(tasks.size());
  for_each_task(tasks.size(), workers, [&](u64 task) {
    outcomes[task] =
        engine::cpu::decode(tasks[task].described.plan(), buffers[task], wanted / workers);
  });
  return outcomes;
}

void cpu::decompress(std::span<const decode_task> tasks, u32 threads) {
  check(try_decompress(tasks, threads));
}

cuda::decode_batch::decode_batch(std::span<const decode_task> tasks, cuda_stream stream,
                                 memory_resource& resource) {
  engine::cuda::frame_batch batch(engine::cuda::current_limits());
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    batch.add(tasks[task].described.plan(), buffers_of(tasks, task));
  }
  memory_ = buffer(batch.bytes(), stream, resource);
  // A copy from pageable memory has read it by the time that the call returns.
  const std::span<const std::byte> image = batch.lay_out(memory_.data(), launches_);
  engine::cuda::copy_async(memory_.data(), image.data(), image.size(), stream);
}

void cuda::decode_batch::decompress_async(cuda_stream stream) const {
  engine::cuda::decode_batch_async(launches_, stream);
}

void cuda::decode_batch::wait_and_check(cuda_stream stream) const {
  std::vector<status> on_host(outcomes().size());
  engine::cuda::copy_async(on_host.data(), outcomes().data(), outcomes().size_bytes(), stream);
  engine::cuda::synchronize(stream);
  check(on_host);
}

void cuda::decompress(std::span<const decode_task> tasks, cuda_stream stream,
                      memory_resource& resource) {
  const decode_batch batch(tasks, stream, resource);
  batch.decompress_async(stream);
  batch.wait_and_check(stream);
}

}  // namespace warppack
