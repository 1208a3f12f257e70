#include "warppack/engine/cuda/coders/segment_coder.cuh"
#include "warppack/engine/cuda/kernels/decode_kernel.cuh"
#include "warppack/engine/cuda/stream_queue.cuh"

namespace warppack::engine::cuda {

template const void* entry_of<decode_kernel<interpreter>>();

}  // namespace warppack::engine::cuda
