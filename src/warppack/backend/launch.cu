#include "warppack/backend/launch.hpp"
#include "warppack/backend/step_kernels.cuh"
#include "warppack/engine/cuda/stream_queue.cuh"

namespace warppack::steps {

void launch_async(const step& work, u64 items, u64* sum, cuda_stream stream) {
  engine::cuda::stream_queue queue(stream);
  enqueue_step(queue, work, items, sum);
}

}  // namespace warppack::steps
