// Windows of arrays and frames on the current GPU. The rules of array/cuda.hpp apply.
#pragma once

#include "warppack/array/cuda.hpp"
#include "warppack/gather/windows.hpp"

namespace warppack::cuda {

/// Enqueues a copy of windows of an uncompressed array into `batch`, as one launch. All spans and
/// the windows' origins are in device memory.
///
/// The asynchronous gathers and scatters never block or allocate, so they can be captured in a CUDA
/// graph. They throw a usage error if the sizes do not match.
void gather_async(const plain_layout& layout, std::span<const std::byte> array,
                  const windows& chosen, std::span<std::byte> batch, cuda_stream stream);

/// Enqueues a copy of `batch` into windows of an uncompressed array, as one launch. Elements
/// outside the array are dropped. Where windows overlap, an element gets the whole value from an
/// unspecified one of them.
void scatter_async(const plain_layout& layout, std::span<std::byte> array, const windows& chosen,
                   std::span<const std::byte> batch, cuda_stream stream);

/// Returns the workspace size in bytes at which `gather_async` runs at full speed. A smaller
/// workspace also works, more slowly. The size depends on the number and shape of the windows, but
/// not on their positions.
u64 gather_workspace_size(const descriptor& described, const windows& chosen);
/// Like `gather_workspace_size`, for `scatter_async`.
u64 scatter_workspace_size(const descriptor& described, const windows& chosen);

/// Enqueues a read of windows from a frame. It decodes each touched tile once and reads no other
/// tile. The status is written to `outcome`, in device memory.
void gather_async(const descriptor& described, std::span<const std::byte> frame,
                  const windows& chosen, batch_output output, status* outcome,
                  std::span<std::byte> workspace, cuda_stream stream);

/// Enqueues the equivalent of `cpu::scatter`, so the last window wins. The old frame is not
/// changed. `described.max_compressed_size()` bytes are always enough for `new_frame`, whose size
/// and status are written to `result`, in device memory.
void scatter_async(const descriptor& described, std::span<const std::byte> frame,
                   const windows& chosen, std::span<const std::byte> batch,
                   std::span<std::byte> new_frame, compress_result* result,
                   std::span<std::byte> workspace, cuda_stream stream);

/// Reads windows from a frame. It allocates its workspace from `resource`, synchronizes `stream`,
/// and throws on any fault.
void gather(const descriptor& described, std::span<const std::byte> frame, const windows& chosen,
            batch_output output, cuda_stream stream, memory_resource& resource = device_memory());

/// The synchronous form of `scatter_async`, which throws on any fault. It returns a buffer from
/// `resource` that is exactly as long as the new frame.
buffer scatter(const descriptor& described, std::span<const std::byte> frame, const windows& chosen,
               std::span<const std::byte> batch, cuda_stream stream,
               memory_resource& resource = device_memory());

}  // namespace warppack::cuda
