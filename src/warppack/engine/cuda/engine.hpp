// Runs a plan over a frame's tiles on the current GPU. Neither call waits or allocates.
#pragma once

#include "warppack/core/memory_resource.hpp"
#include "warppack/engine/job.hpp"

namespace warppack::engine::cuda {

/// `workspace` is aligned to 16 and as large as the schedule says.
void encode_async(const frame_plan& frame, const encode_buffers& buffers, compress_result* result,
                  std::byte* workspace, cuda_stream stream);
void decode_async(const frame_plan& frame, const decode_buffers& buffers, status* outcome,
                  std::byte* workspace, cuda_stream stream);

}  // namespace warppack::engine::cuda
