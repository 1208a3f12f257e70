#include "warppack/engine/cuda/coders/interpreter.cuh"
#include "warppack/engine/cuda/kernels/encode_kernel.cuh"
#include "warppack/engine/cuda/stream_queue.cuh"

namespace warppack::engine::cuda {

template const void* entry_of<encode_kernel<basic_interpreter<light_codecs<u32>>>>();
template const void* entry_of<encode_kernel<basic_interpreter<light_codecs<u64>>>>();

}  // namespace warppack::engine::cuda
