#include "warppack/engine/cuda/kernels/batch_kernels.cuh"
#include "warppack/engine/cuda/stream_queue.cuh"

namespace warppack::engine::cuda {

template const void* entry_of<batch_kernel<interpreter>>();

}  // namespace warppack::engine::cuda
