#include "warppack/engine/cuda/coders/segment_coder.cuh"
#include "warppack/engine/cuda/kernels/encode_kernel.cuh"
#include "warppack/engine/cuda/stream_queue.cuh"

namespace warppack::engine::cuda {

template const void* entry_of<encode_kernel<matching_interpreter>>();

}  // namespace warppack::engine::cuda
