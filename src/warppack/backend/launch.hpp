#pragma once

#include "warppack/backend/steps.hpp"
#include "warppack/core/memory_resource.hpp"

namespace warppack::steps {

/// Runs a step on the GPU, and adds to `*sum` in device memory unless that is null.
void launch_async(const step& work, u64 items, u64* sum, cuda_stream stream);

}  // namespace warppack::steps
