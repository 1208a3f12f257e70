#include "warppack/engine/cuda/stream_queue.cuh"
#include "warppack/gather/kernels/launch.hpp"
#include "warppack/gather/kernels/plain_kernel.cuh"

namespace warppack::windowing {

void launch_async(const plain_call& call, cuda_stream stream) {
  engine::cuda::stream_queue queue(stream);
  enqueue_plain(queue, call);
}

}  // namespace warppack::windowing
