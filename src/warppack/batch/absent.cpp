// What a build without CUDA has in the place of cuda.cu.
#include "warppack/batch/cuda.hpp"
#include "warppack/core/error.hpp"
#include "warppack/engine/cuda/runtime.hpp"

namespace warppack::batch::cuda {
namespace {

[[noreturn]] void refuse() {
  throw error(error_kind::device, engine::cuda::why_unavailable().value_or(""));
}

}  // namespace

void compress_async(const chunk_options&, const chunk_arrays&, cuda_stream) { refuse(); }
void decompress_async(const chunk_options&, const chunk_arrays&, cuda_stream) { refuse(); }
void query_sizes_async(const chunk_options&, const chunk_arrays&, cuda_stream) { refuse(); }

}  // namespace warppack::batch::cuda
