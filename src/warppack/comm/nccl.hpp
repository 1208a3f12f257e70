// Collectives on the memory of the current GPU.
#pragma once

#include <nccl.h>

#include "warppack/comm/communicator.hpp"
#include "warppack/engine/cuda/runtime.hpp"

namespace warppack::comm {

/// Creates a communicator for buffers in device memory. All ranks must call this together. The
/// communicator works on a duplicate of `ranks`, whose GPU must be current in every call.
///
/// All calls are ordered on `stream`. The stream and the resource must outlive the communicator.
/// Destroy any graph that captured its calls before you destroy the communicator.
communicator over_nccl(ncclComm_t ranks, cuda_stream stream,
                       const communicator_options& options = {},
                       memory_resource& resource = engine::cuda::device_memory());

}  // namespace warppack::comm
