#include <algorithm>
#include <map>
#include <mutex>

#include "warppack/array/cuda.hpp"
#include "warppack/backend/executor.hpp"
#include "warppack/backend/launch.hpp"
#include "warppack/backend/pinned_ring.hpp"
#include "warppack/batch/cuda.hpp"
#include "warppack/core/threads.hpp"
#include "warppack/core/watch.hpp"
#include "warppack/gather/cuda.hpp"

namespace warppack {
namespace {

namespace gpu = engine::cuda;

struct device_release {
  memory_resource* resource;
  u64 bytes;
  cuda_stream stream;
  std::shared_ptr<const gpu::owned_stream> own_stream;

  void operator()(void* memory) const { resource->deallocate(memory, bytes, stream); }
};

/// One of the current GPU's, which is kept for the next caller: making and ending a stream holds up
/// all other threads' calls.
std::shared_ptr<const gpu::owned_stream> idle_stream() {
  struct stream_shelf {
    std::mutex mutex;
    std::multimap<int, gpu::owned_stream> by_device;
  };
  static auto* const shelf =
      new stream_shelf;  // Never destroyed, since CUDA may have ended by then.
  const int device = gpu::current_device();
  const std::scoped_lock lock(shelf->mutex);
  auto& idle = shelf->by_device;
  if (!idle.contains(device))
    idle.emplace(std::piecewise_construct, std::tuple(device), std::tuple());
  const auto taken = std::make_shared<decltype(idle.extract(device))>(idle.extract(device));
  return {&taken->mapped(), [taken](const gpu::owned_stream* /*same*/) {
            const std::scoped_lock relock(shelf->mutex);
            shelf->by_device.insert(std::move(*taken));
          }};
}

/// Other threads work on an executor's stream, and to each of them `cudaStreamPerThread` is another
/// one. The legacy default stream stands in for it, since CUDA keeps that in order with them all.
cuda_stream same_in_all_threads(cuda_stream stream) {
  constexpr std::uintptr_t per_thread = 2;
  return reinterpret_cast<std::uintptr_t>(stream) == per_thread ? nullptr : stream;
}

/// Cuts `bytes` into even parts, and calls `move(offset, lease, its room)` for several at once.
template <class Move>
void through_ring(u64 bytes, u32 threads, const Move& move) {
  if (bytes == 0) return;
  const u64 each = align_up<256>(ceil_div(bytes, ceil_div(bytes, pinned_ring::buffer_bytes)));
  const int device = gpu::current_device();
  for_each_task(ceil_div(bytes, each), threads, [&](u64 part) {
    const gpu::device_scope entered(device);
    pinned_ring::lease staging;
    move(part * each, staging, staging.room().first(lesser(each, bytes - part * each)));
  });
}

}  // namespace

cuda_executor::cuda_executor(cuda_stream stream, memory_resource& resource, u32 threads)
    : executor(thread_count(threads, pinned_ring::most_users)),
      stream_(same_in_all_threads(stream)),
      resource_(&resource) {}

std::unique_ptr<cuda_executor> cuda_executor::with_own_stream(u32 threads) {
  const auto stream = idle_stream();
  auto made = std::make_unique<cuda_executor>(stream->get(), gpu::device_memory(), threads);
  made->own_stream_ = stream;
  made->own_device_ = gpu::current_device();
  return made;
}

int cuda_executor::device() const { return gpu::current_device(); }

held<std::byte> cuda_executor::allocate_bytes(u64 bytes) {
  if (bytes == 0) return {};
  const std::shared_ptr<void> owner(resource_->allocate(bytes, stream_),
                                    device_release{resource_, bytes, stream_, own_stream_});
  return {{static_cast<std::byte*>(owner.get()), bytes}, owner};
}

void cuda_executor::fill(void* to, u8 value, u64 bytes) {
  gpu::fill_async(to, value, bytes, stream_);
}

void cuda_executor::copy(void* to, const void* from, u64 bytes) {
  gpu::copy_async(to, from, bytes, stream_);
}

held_bytes cuda_executor::receive(u64 bytes, const producer& produce) {
  const held<std::byte> made = allocate_bytes(bytes);
  through_ring(bytes, threads(), [&](u64 offset, auto& staging, std::span<std::byte> part) {
    produce(offset, part);
    staging.copy_async(made.data() + offset, part.data(), part.size(), stream_);
  });
  return made;
}

void cuda_executor::send(const held_bytes& own, const consumer& consume) {
  through_ring(own.size(), threads(), [&](u64 offset, auto& staging, std::span<std::byte> part) {
    staging.copy_async(part.data(), own.data() + offset, part.size(), stream_);
    consume(offset, staging.room().first(part.size()));
  });
}

held_bytes cuda_executor::to_host(const held_bytes& own) {
  const held<std::byte> made = allocate_on_host(own.size());
  send(own, [&](u64 offset, std::span<const std::byte> part) {
    std::ranges::copy(part, made.data() + offset);
  });
  return made;
}

std::span<std::byte> cuda_executor::grown(held<std::byte>& workspace, u64 bytes) {
  if (bytes > workspace.size()) workspace = allocate_bytes(bytes);
  return workspace.span();
}

void cuda_executor::encode_async(const descriptor& described, array_input input,
                                 std::span<std::byte> frame, compress_result* result,
                                 held<std::byte>& workspace) {
  cuda::compress_async(described, input, frame, result,
                       grown(workspace, cuda::compress_workspace_size(described)), stream_);
  watch::count(input.values.size());
}

void cuda_executor::decode_async(const decode_task& task, status* outcome,
                                 held<std::byte>& workspace) {
  cuda::decompress_async(task.described, task.frame, task.output, outcome,
                         grown(workspace, cuda::decompress_workspace_size(task.described)),
                         stream_);
  watch::count(task.output.values.size());
}

void cuda_executor::gather_async(const descriptor& described, std::span<const std::byte> frame,
                                 const windows& chosen, batch_output batch, status* outcome,
                                 held<std::byte>& workspace) {
  cuda::gather_async(described, frame, chosen, batch, outcome,
                     grown(workspace, cuda::gather_workspace_size(described, chosen)), stream_);
}

void cuda_executor::code_chunks(batch::chunk_task task, const batch::chunk_options& options,
                                const batch::chunk_arrays& chunks) {
  const bool compresses = task == batch::chunk_task::compress;
  (compresses ? batch::cuda::compress_async : batch::cuda::decompress_async)(options, chunks,
                                                                             stream_);
}

void cuda_executor::run(const steps::step& work, u64 items, u64* sum) {
  steps::launch_async(work, items, sum, stream_);
}

held<const status> cuda_executor::decode_all_async(std::span<const decode_task> tasks) {
  const auto batch = std::make_shared<cuda::decode_batch>(tasks, stream_, *resource_);
  batch->decompress_async(stream_);
  for (const decode_task& task : tasks) watch::count(task.output.values.size());
  return {batch->outcomes(), batch};
}

void cuda_executor::wait() { gpu::synchronize(stream_); }

std::shared_ptr<cuda_event> cuda_executor::record_event() { return gpu::record_event(stream_); }

void cuda_executor::follow(cuda_event event) { gpu::wait_on_stream(event, stream_); }

u32 cuda_executor::lane_count() const {
  return resource_ == &gpu::device_memory() ? static_cast<u32>(lanes_.size()) : 1;
}

executor& cuda_executor::lane(u32 number) {
  std::unique_ptr<cuda_executor>& own = lanes_.at(number);
  if (!own || own->own_device_ != device()) {
    own = with_own_stream(threads());
    own->use_host_memory(host_memory());
  }
  return *own;
}

void cuda_executor::adopt(const held_bytes& of_lane) {
  if (auto* const release = std::get_deleter<device_release>(of_lane.owner())) {
    release->stream = stream_;
    release->own_stream = own_stream_;
  }
}

}  // namespace warppack
