#include "warppack/batch/cuda.hpp"
#include "warppack/batch/enqueue.cuh"
#include "warppack/engine/cuda/stream_queue.cuh"

namespace warppack::batch::cuda {
namespace {

void run(const chunk_options& options, const chunk_arrays& chunks, chunk_task task,
         cuda_stream stream) {
  engine::cuda::stream_queue queue(stream);
  enqueue(queue, options, chunks, task);
}

}  // namespace

void compress_async(const chunk_options& options, const chunk_arrays& chunks, cuda_stream stream) {
  run(options, chunks, chunk_task::compress, stream);
}

void decompress_async(const chunk_options& options, const chunk_arrays& chunks,
                      cuda_stream stream) {
  run(options, chunks, chunk_task::decompress, stream);
}

void query_sizes_async(const chunk_options& options, const chunk_arrays& chunks,
                       cuda_stream stream) {
  run(options, chunks, chunk_task::measure, stream);
}

}  // namespace warppack::batch::cuda
