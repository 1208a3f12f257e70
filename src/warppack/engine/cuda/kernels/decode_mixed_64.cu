#include "warppack/engine/cuda/mixed/kernel.cuh"
#include "warppack/engine/cuda/stream_queue.cuh"

namespace warppack::engine::cuda {

template const void* entry_of<mixed_kernel<u64, own_tasks>>();

}  // namespace warppack::engine::cuda
