#include "warppack/engine/cuda/kernels/survey_kernel.cuh"
#include "warppack/engine/cuda/stream_queue.cuh"

namespace warppack::engine::cuda {

template const void* entry_of<survey_kernel>();

}  // namespace warppack::engine::cuda
