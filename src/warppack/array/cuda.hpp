// Whole arrays in the memory of the current GPU. Every span here is of memory that it can reach.
#pragma once

#include "warppack/array/buffers.hpp"
#include "warppack/engine/cuda/runtime.hpp"

namespace warppack::cuda {

using engine::cuda::device_memory;
using engine::cuda::why_unavailable;

// The `_async` calls never wait, allocate or read back, and can be captured into a graph. They
// throw only for misuse or a failed launch; what the data causes lands in device memory. A
// workspace needs no alignment or clearing, and serves one call at a time.

/// What a call needs for full speed. Where that is much, it also runs in less, with fewer blocks.
u64 compress_workspace_size(const descriptor& described);
u64 decompress_workspace_size(const descriptor& described);

/// `described.max_compressed_size()` bytes are always enough for `frame`.
void compress_async(const descriptor& described, array_input input, std::span<std::byte> frame,
                    compress_result* result, std::span<std::byte> workspace, cuda_stream stream);

/// One launch. `frame` may be longer than the frame in it, so the buffer that `compress_async`
/// wrote can be passed on without learning how much of it was used.
void decompress_async(const descriptor& described, std::span<const std::byte> frame,
                      array_output output, status* outcome, std::span<std::byte> workspace,
                      cuda_stream stream);

// The plain calls allocate from `resource`, wait for the stream, and throw on any fault.

/// The buffer is exactly as long as the frame.
buffer compress(const descriptor& described, array_input input, cuda_stream stream,
                memory_resource& resource = device_memory());

void decompress(const descriptor& described, std::span<const std::byte> frame, array_output output,
                cuda_stream stream, memory_resource& resource = device_memory());

/// Copies the start of a frame to the host and reads it.
descriptor read_descriptor(std::span<const std::byte> frame, cuda_stream stream);

}  // namespace warppack::cuda
