// What a build without CUDA has in the place of launch.cu.
#include "warppack/core/error.hpp"
#include "warppack/engine/cuda/runtime.hpp"
#include "warppack/table/launch.hpp"

namespace warppack::table {

void launch_async(const step&, u64, u64*, cuda_stream) {
  throw error(error_kind::device, engine::cuda::why_unavailable().value_or(""));
}

}  // namespace warppack::table
