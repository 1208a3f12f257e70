// What a build without CUDA has in the place of launch.cu.
#include "warppack/backend/launch.hpp"
#include "warppack/core/error.hpp"
#include "warppack/engine/cuda/runtime.hpp"

namespace warppack::steps {

void launch_async(const step&, u64, u64*, cuda_stream) {
  throw error(error_kind::device, engine::cuda::why_unavailable().value_or(""));
}

}  // namespace warppack::steps
