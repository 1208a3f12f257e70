#include "warppack/engine/cuda/stream_queue.cuh"
#include "warppack/gather/kernels/gather_kernel.cuh"
#include "warppack/gather/kernels/launch.hpp"

namespace warppack::engine::cuda {

extern template const void* entry_of<windowing::gather_kernel<interpreter>>();

}  // namespace warppack::engine::cuda

namespace warppack::windowing {

void launch_async(const gather_call& call, status* outcome, std::span<std::byte> workspace,
                  cuda_stream stream) {
  engine::cuda::stream_queue queue(stream);
  enqueue_gather(queue, call, outcome, workspace);
}

}  // namespace warppack::windowing
