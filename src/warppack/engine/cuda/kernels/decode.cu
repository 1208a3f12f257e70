#include "warppack/engine/cuda/engine.hpp"
#include "warppack/engine/cuda/enqueue.cuh"
#include "warppack/engine/cuda/stream_queue.cuh"

namespace warppack::engine::cuda {

extern template const void* entry_of<decode_kernel<interpreter>>();
extern template const void* entry_of<mixed_kernel<u32, own_tasks>>();
extern template const void* entry_of<mixed_kernel<u64, own_tasks>>();

void decode_async(const frame_plan& frame, const decode_buffers& buffers, status* outcome,
                  std::span<std::byte> workspace, cuda_stream stream) {
  stream_queue queue(stream);
  enqueue_decode(queue, frame, buffers, outcome, workspace);
}

}  // namespace warppack::engine::cuda
