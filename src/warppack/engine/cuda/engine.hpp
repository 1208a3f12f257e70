// Runs a plan over a frame's tiles on the current GPU. No call waits or allocates.
#pragma once

#include "warppack/core/memory_resource.hpp"
#include "warppack/engine/cuda/route/frame_batch.hpp"

namespace warppack::engine::cuda {

/// `workspace` is aligned to 16 and may be smaller than the schedule wants.
void encode_async(const frame_plan& frame, const encode_buffers& buffers, compress_result* result,
                  std::span<std::byte> workspace, cuda_stream stream);
void decode_async(const frame_plan& frame, const decode_buffers& buffers, status* outcome,
                  std::span<std::byte> workspace, cuda_stream stream);

void decode_batch_async(const batch_launches& launches, cuda_stream stream);

}  // namespace warppack::engine::cuda
