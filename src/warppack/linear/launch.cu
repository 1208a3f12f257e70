#include "warppack/engine/cuda/overlapping_queue.cuh"
#include "warppack/linear/enqueue.cuh"
#include "warppack/linear/launch.hpp"

namespace warppack::linear {

using engine::cuda::device_limits;

device_limits kernel_limits() {
  // Asking takes as long as a launch, and a model makes hundreds for a token.
  thread_local std::optional<std::pair<int, device_limits>> known;
  const int device = engine::cuda::current_device();
  if (known && known->first == device) return known->second;
  cudaFuncAttributes compiled{};
  engine::cuda::check(cudaFuncGetAttributes(&compiled, engine::cuda::entry_of<total_kernel>()),
                      "asking about a kernel");
  device_limits limits = engine::cuda::current_limits();
  limits.architecture = static_cast<u32>(compiled.ptxVersion);
  known = {device, limits};
  return limits;
}

void launch_async(const product_call& call, device_limits limits, cuda_stream stream) {
  engine::cuda::overlapping_queue queue(stream, limits);
  enqueue(queue, call);
}

void launch_async(const unpack_job& job, device_limits limits, cuda_stream stream) {
  engine::cuda::overlapping_queue queue(stream, limits);
  enqueue(queue, job);
}

}  // namespace warppack::linear
