// Decoding many frames, of any dtypes and pipelines, in one call.
#pragma once

#include "warppack/array/buffers.hpp"
#include "warppack/engine/cuda/runtime.hpp"

namespace warppack {

struct decode_task {
  descriptor described;
  std::span<const std::byte> frame;
  array_output output;
};

namespace cpu {

/// Decodes every frame, and then throws for the first fault, naming its task by number.
void decompress(std::span<const decode_task> tasks, u32 threads = 0);

}  // namespace cpu

namespace cuda {

/// The same for frames and outputs in device memory. It waits for the stream.
void decompress(std::span<const decode_task> tasks, cuda_stream stream,
                memory_resource& resource = engine::cuda::device_memory());

}  // namespace cuda
}  // namespace warppack
