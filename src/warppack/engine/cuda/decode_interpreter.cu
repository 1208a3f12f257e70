#include "warppack/engine/cuda/decode_kernel.cuh"
#include "warppack/engine/cuda/interpreter.cuh"
#include "warppack/engine/cuda/stream_queue.cuh"

namespace warppack::engine::cuda {

template const void* entry_of<decode_kernel<interpreter>>();

}  // namespace warppack::engine::cuda
