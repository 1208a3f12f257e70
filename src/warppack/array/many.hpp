// Decoding many frames, of any dtypes and pipelines, in one call.
#pragma once

#include "warppack/array/buffers.hpp"
#include "warppack/engine/cuda/route/frame_batch.hpp"
#include "warppack/engine/cuda/runtime.hpp"

namespace warppack {

/// One frame to decompress in a call that handles many. Frames may differ in dtype and pipeline.
struct decode_task {
  descriptor described;              ///< The frame's descriptor.
  std::span<const std::byte> frame;  ///< The frame, in the same kind of memory as `output`.
  array_output output;               ///< Where the values go.
};

/// Throws for the first fault in `outcomes`, which is in host memory. The message gives the index
/// of the task.
void check(std::span<const status> outcomes);

namespace cpu {

/// Decompresses frames in host memory. After all tasks have run, it throws for the first fault and
/// gives the index of its task.
void decompress(std::span<const decode_task> tasks, u32 threads = 0);
/// Like `decompress`, but returns the status of each task instead of throwing for a fault.
[[nodiscard]] std::vector<status> try_decompress(std::span<const decode_task> tasks,
                                                 u32 threads = 0);

}  // namespace cpu

namespace cuda {

/// A set of tasks in device memory that is prepared once and can run any number of times. Tasks
/// that use the same kernel share a launch. Their frames and outputs must stay valid for each run.
class decode_batch {
 public:
  /// Allocates from `resource` and copies the tasks' plans to the GPU, ordered on `stream`. The
  /// stream and the resource must outlive the batch.
  decode_batch(std::span<const decode_task> tasks, cuda_stream stream,
               memory_resource& resource = engine::cuda::device_memory());

  /// Enqueues one run. It never blocks or allocates, so it can be captured in a CUDA graph. Runs
  /// must not overlap.
  void decompress_async(cuda_stream stream) const;

  /// Returns the status of each task after a run, in device memory.
  std::span<const status> outcomes() const { return launches_.outcomes; }

  /// Synchronizes `stream`, then throws for the first fault and gives the index of its task.
  void wait_and_check(cuda_stream stream) const;

 private:
  buffer memory_;
  engine::cuda::batch_launches launches_{};
};

/// Decompresses frames in device memory synchronously, by running and checking a `decode_batch`.
void decompress(std::span<const decode_task> tasks, cuda_stream stream,
                memory_resource& resource = engine::cuda::device_memory());

}  // namespace cuda
}  // namespace warppack
