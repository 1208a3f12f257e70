#include "warppack/engine/cuda/stream_queue.cuh"
#include "warppack/engine/difference/engine.hpp"
#include "warppack/engine/difference/enqueue.cuh"

namespace warppack::engine::difference {

void encode_async(const frame_plan& frame, const encode_buffers& buffers, const std::byte* base,
                  compress_result* result, std::span<std::byte> workspace, cuda_stream stream) {
  cuda::stream_queue queue(stream);
  enqueue_encode(queue, frame, buffers, base, result, workspace);
}

void decode_async(const frame_plan& frame, const decode_buffers& buffers, const std::byte* base,
                  status* outcome, std::span<std::byte> workspace, cuda_stream stream) {
  cuda::stream_queue queue(stream);
  enqueue_decode(queue, frame, buffers, base, outcome, workspace);
}

}  // namespace warppack::engine::difference
