// Decoding many frames, of any dtypes and pipelines, in one call.
#pragma once

#include "warppack/array/buffers.hpp"
#include "warppack/engine/cuda/route/frame_batch.hpp"
#include "warppack/engine/cuda/runtime.hpp"

namespace warppack {

struct decode_task {
  descriptor described;
  std::span<const std::byte> frame;
  array_output output;
};

/// Throws for the first fault among `outcomes`, naming its task by number.
void check(std::span<const status> outcomes);

namespace cpu {

/// Decodes every frame, and then throws for the first fault, naming its task by number.
void decompress(std::span<const decode_task> tasks, u32 threads = 0);
/// The same, but gives each task's status.
[[nodiscard]] std::vector<status> try_decompress(std::span<const decode_task> tasks,
                                                 u32 threads = 0);

}  // namespace cpu

namespace cuda {

/// Tasks in device memory, made ready to run any number of times: one launch for each kernel
/// that they would run alone.
class decode_batch {
 public:
  /// Allocates, and copies the tasks' plans to the device, in the order of `stream`.
  decode_batch(std::span<const decode_task> tasks, cuda_stream stream,
               memory_resource& resource = engine::cuda::device_memory());

  /// Never waits or allocates, and can be captured into a graph. One run at a time.
  void decompress_async(cuda_stream stream) const;

  /// In device memory: each task's status after a run.
  std::span<const status> outcomes() const { return launches_.outcomes; }

  /// Waits for the stream, and throws for the first fault, naming its task by number.
  void wait_and_check(cuda_stream stream) const;

 private:
  buffer memory_;
  engine::cuda::batch_launches launches_{};
};

/// Makes a `decode_batch`, runs it and checks it.
void decompress(std::span<const decode_task> tasks, cuda_stream stream,
                memory_resource& resource = engine::cuda::device_memory());

}  // namespace cuda
}  // namespace warppack
