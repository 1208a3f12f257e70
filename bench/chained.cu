#include "bench/chained.cuh"
#include "bench/chained.hpp"
#include "warppack/engine/cuda/stream_queue.cuh"

void warppack::bench::decompress_chained(const descriptor& described,
                                         std::span<const std::byte> frame,
                                         std::span<std::byte> values, status* outcome,
                                         cuda_stream stream) {
  engine::cuda::stream_queue queue(stream);
  enqueue_chained(queue, described.plan(), frame, values.data(), outcome);
}
