// Compressing whole arrays on the current GPU. Every span is in memory that the GPU can access.
#pragma once

#include "warppack/array/buffers.hpp"
#include "warppack/engine/cuda/runtime.hpp"

namespace warppack::cuda {

using engine::cuda::device_memory;
using engine::cuda::why_unavailable;

/// Returns the workspace size in bytes at which `compress_async` runs at full speed. If that size
/// is large, a smaller workspace also works, more slowly and with the same result.
u64 compress_workspace_size(const descriptor& described);
/// Like `compress_workspace_size`, for `decompress_async`.
u64 decompress_workspace_size(const descriptor& described);

/// Enqueues the compression of an array. It never blocks, allocates or copies to the host, so it
/// can be captured in a CUDA graph.
///
/// All spans and `result` are in device memory. `described.max_compressed_size()` bytes are always
/// enough for `frame`. The workspace needs no alignment or clearing, and only one call may use it
/// at a time.
///
/// It throws only for a usage error or a failed launch. Other faults are written to `result`.
void compress_async(const descriptor& described, array_input input, std::span<std::byte> frame,
                    compress_result* result, std::span<std::byte> workspace, cuda_stream stream);

/// Enqueues the decompression of a frame, under the same rules as `compress_async`. The status is
/// written to `outcome`, in device memory.
///
/// The `frame` span may be longer than the frame in it. You can therefore pass the whole buffer
/// that `compress_async` wrote, without copying the frame's size to the host.
void decompress_async(const descriptor& described, std::span<const std::byte> frame,
                      array_output output, status* outcome, std::span<std::byte> workspace,
                      cuda_stream stream);

/// Compresses an array in device memory, and returns a buffer that is exactly as long as the frame.
/// It allocates from `resource`, synchronizes `stream`, and throws on any fault.
buffer compress(const descriptor& described, array_input input, cuda_stream stream,
                memory_resource& resource = device_memory());

/// Decompresses a frame in device memory. It allocates its workspace from `resource`, synchronizes
/// `stream`, and throws on any fault.
void decompress(const descriptor& described, std::span<const std::byte> frame, array_output output,
                cuda_stream stream, memory_resource& resource = device_memory());

/// Reads the descriptor of a frame in device memory. It copies the start of the frame to the host,
/// synchronizes `stream`, and throws as `descriptor::read` does.
descriptor read_descriptor(std::span<const std::byte> frame, cuda_stream stream);

}  // namespace warppack::cuda
