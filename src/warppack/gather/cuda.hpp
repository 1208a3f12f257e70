// Windows of arrays and frames in the memory of the current GPU, where their origins lie too. The
// calls keep the terms of array/cuda.hpp, and throw a usage error for sizes that do not fit
// together.
#pragma once

#include "warppack/array/cuda.hpp"
#include "warppack/gather/windows.hpp"

namespace warppack::cuda {

/// One launch.
void gather_async(const plain_layout& layout, std::span<const std::byte> array,
                  const windows& chosen, std::span<std::byte> batch, cuda_stream stream);

/// One launch. Drops what lies outside the array. An element that several windows write gets the
/// whole value of one of them, and it is not said which.
void scatter_async(const plain_layout& layout, std::span<std::byte> array, const windows& chosen,
                   std::span<const std::byte> batch, cuda_stream stream);

/// For full speed; a call also runs in less, with fewer blocks. They depend on the number and shape
/// of the windows, and not on where these lie.
u64 gather_workspace_size(const descriptor& described, const windows& chosen);
u64 scatter_workspace_size(const descriptor& described, const windows& chosen);

/// One launch, which decodes each tile that the windows touch once, and reads no other.
void gather_async(const descriptor& described, std::span<const std::byte> frame,
                  const windows& chosen, batch_output output, status* outcome,
                  std::span<std::byte> workspace, cuda_stream stream);

/// Writes a new frame with the same descriptor, as `cpu::scatter` does, so the last window wins.
/// `described.max_compressed_size()` bytes are always enough. The old frame is not changed.
void scatter_async(const descriptor& described, std::span<const std::byte> frame,
                   const windows& chosen, std::span<const std::byte> batch,
                   std::span<std::byte> new_frame, compress_result* result,
                   std::span<std::byte> workspace, cuda_stream stream);

// The plain calls allocate from `resource`, wait for the stream, and throw on any fault.

void gather(const descriptor& described, std::span<const std::byte> frame, const windows& chosen,
            batch_output output, cuda_stream stream, memory_resource& resource = device_memory());

/// The buffer is exactly as long as the new frame.
buffer scatter(const descriptor& described, std::span<const std::byte> frame, const windows& chosen,
               std::span<const std::byte> batch, cuda_stream stream,
               memory_resource& resource = device_memory());

}  // namespace warppack::cuda
