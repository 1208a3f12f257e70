#include "warppack/engine/cuda/engine.hpp"
#include "warppack/engine/cuda/enqueue.cuh"
#include "warppack/engine/cuda/stream_queue.cuh"

namespace warppack::engine::cuda {

extern template const void* entry_of<encode_kernel<interpreter>>();
extern template const void* entry_of<encode_kernel<segment_coder<light_codecs<u32>>>>();
extern template const void* entry_of<encode_kernel<segment_coder<light_codecs<u64>>>>();
extern template const void* entry_of<encode_kernel<matching_interpreter>>();
extern template const void* entry_of<survey_kernel>();

void encode_async(const frame_plan& frame, const encode_buffers& buffers, compress_result* result,
                  std::span<std::byte> workspace, cuda_stream stream) {
  stream_queue queue(stream);
  enqueue_encode(queue, frame, buffers, result, workspace);
}

}  // namespace warppack::engine::cuda
