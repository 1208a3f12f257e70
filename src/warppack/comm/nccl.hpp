// Collectives on the memory of the current GPU.
#pragma once

#include <nccl.h>

#include "warppack/comm/communicator.hpp"
#include "warppack/engine/cuda/runtime.hpp"

namespace warppack::comm {

/// Collective. It works on a duplicate of `ranks`, whose GPU must be current in every call. All
/// calls are ordered on `stream`. The stream and the resource must outlive it, and graphs that
/// captured its calls must be destroyed before it.
communicator over_nccl(ncclComm_t ranks, cuda_stream stream,
                       const communicator_options& options = {},
                       memory_resource& resource = engine::cuda::device_memory());

}  // namespace warppack::comm
