#pragma once

#include <cuda_runtime_api.h>

#include "warppack/core/error.hpp"

namespace warppack::engine::cuda {

/// Throws a device error unless `result` is success. `doing` completes "CUDA failed while ...".
inline void check(cudaError_t result, const char* doing) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // Or the caller's next CUDA check would report this failure again.
  throw error(error_kind::device, "CUDA failed while ", doing, ": ", cudaGetErrorString(result));
}

}  // namespace warppack::engine::cuda
