#include "warppack/engine/cuda/kernels/batch_kernels.cuh"
#include "warppack/engine/cuda/stream_queue.cuh"

namespace warppack::engine::cuda {

template const void* entry_of<mixed_kernel<u64, listed_tasks>>();

}  // namespace warppack::engine::cuda
