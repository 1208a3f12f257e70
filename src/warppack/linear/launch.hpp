#pragma once

#include "warppack/linear/calls.hpp"

namespace warppack::linear {

/// The current GPU's, with the architecture that its kernels were compiled for, which may be older.
engine::cuda::device_limits kernel_limits();

void launch_async(const product_call& call, engine::cuda::device_limits limits, cuda_stream stream);
void launch_async(const unpack_job& job, engine::cuda::device_limits limits, cuda_stream stream);

}  // namespace warppack::linear
