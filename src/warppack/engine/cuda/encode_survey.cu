#include "warppack/engine/cuda/stream_queue.cuh"
#include "warppack/engine/cuda/table_kernels.cuh"

namespace warppack::engine::cuda {

template const void* entry_of<survey_kernel>();

}  // namespace warppack::engine::cuda
