#include "warppack/engine/cuda/coders/segment_coder.cuh"
#include "warppack/engine/cuda/kernels/encode_kernel.cuh"
#include "warppack/engine/cuda/stream_queue.cuh"

namespace warppack::engine::cuda {

template const void* entry_of<encode_kernel<segment_coder<light_codecs<u32>>>>();
template const void* entry_of<encode_kernel<segment_coder<light_codecs<u64>>>>();

}  // namespace warppack::engine::cuda
