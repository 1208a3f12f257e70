#include "warppack/engine/cuda/stream_queue.cuh"
#include "warppack/table/kernels.cuh"
#include "warppack/table/launch.hpp"

namespace warppack::table {

void launch_async(const step& work, u64 items, u64* sum, cuda_stream stream) {
  engine::cuda::stream_queue queue(stream);
  enqueue_step(queue, work, items, sum);
}

}  // namespace warppack::table
