// Frames that hold only what differs from a base. The array calls have checked the sizes.
#pragma once

#include <span>

#include "warppack/core/memory_resource.hpp"
#include "warppack/engine/difference/workspace.hpp"
#include "warppack/engine/job.hpp"

namespace warppack::engine::difference {

compress_result encode(const frame_plan& frame, const encode_buffers& buffers,
                       const std::byte* base, u32 threads);
/// In place if `base` is the buffers' values. It then first checks all, and a fault changes
/// nothing.
status decode(const frame_plan& frame, const decode_buffers& buffers, const std::byte* base,
              u32 threads);

// The same on a GPU. A workspace is aligned to 16.

void encode_async(const frame_plan& frame, const encode_buffers& buffers, const std::byte* base,
                  compress_result* result, std::span<std::byte> workspace, cuda_stream stream);
void decode_async(const frame_plan& frame, const decode_buffers& buffers, const std::byte* base,
                  status* outcome, std::span<std::byte> workspace, cuda_stream stream);

}  // namespace warppack::engine::difference
