#include "warppack/engine/cuda/engine.hpp"
#include "warppack/engine/cuda/kernels/batch_kernels.cuh"
#include "warppack/engine/cuda/stream_queue.cuh"

namespace warppack::engine::cuda {

extern template const void* entry_of<batch_kernel<interpreter>>();
extern template const void* entry_of<mixed_kernel<u32, listed_tasks>>();
extern template const void* entry_of<mixed_kernel<u64, listed_tasks>>();

void decode_batch_async(const batch_launches& launches, cuda_stream stream) {
  stream_queue queue(stream);
  enqueue_batch(queue, launches);
}

}  // namespace warppack::engine::cuda
