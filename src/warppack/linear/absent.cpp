// What a build without CUDA has in the place of launch.cu.
#include "warppack/linear/launch.hpp"

namespace warppack::linear {

/// It throws, so nothing gets as far as a launch.
engine::cuda::device_limits kernel_limits() { return engine::cuda::current_limits(); }

void launch_async(const product_call&, engine::cuda::device_limits, cuda_stream) {}
void launch_async(const unpack_job&, engine::cuda::device_limits, cuda_stream) {}

}  // namespace warppack::linear
