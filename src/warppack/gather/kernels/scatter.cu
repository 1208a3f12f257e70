#include "warppack/engine/cuda/stream_queue.cuh"
#include "warppack/gather/kernels/launch.hpp"
#include "warppack/gather/kernels/scatter_kernels.cuh"

namespace warppack::windowing {

void launch_async(const scatter_call& call, std::span<std::byte> new_frame, compress_result* result,
                  std::span<std::byte> workspace, cuda_stream stream) {
  engine::cuda::stream_queue queue(stream);
  enqueue_scatter(queue, call, new_frame, result, workspace);
}

}  // namespace warppack::windowing
