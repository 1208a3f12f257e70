#pragma once

#include "warppack/core/memory_resource.hpp"
#include "warppack/table/steps.hpp"

namespace warppack::table {

/// Runs a step on the GPU, and adds to `*sum` in device memory unless that is null.
void launch_async(const step& work, u64 items, u64* sum, cuda_stream stream);

}  // namespace warppack::table
