#include "warppack/engine/cuda/stream_queue.cuh"
#include "warppack/gather/kernels/gather_kernel.cuh"

namespace warppack::engine::cuda {

template const void* entry_of<windowing::gather_kernel<interpreter>>();

}  // namespace warppack::engine::cuda
