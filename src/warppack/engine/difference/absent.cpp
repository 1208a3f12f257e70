// What a build without CUDA has in the place of launch.cu.
#include "warppack/core/error.hpp"
#include "warppack/engine/cuda/runtime.hpp"
#include "warppack/engine/difference/engine.hpp"

namespace warppack::engine::difference {

void encode_async(const frame_plan&, const encode_buffers&, const std::byte*, compress_result*,
                  std::span<std::byte>, cuda_stream) {
  throw error(error_kind::device, cuda::why_unavailable().value_or(""));
}

void decode_async(const frame_plan&, const decode_buffers&, const std::byte*, status*,
                  std::span<std::byte>, cuda_stream) {
  throw error(error_kind::device, cuda::why_unavailable().value_or(""));
}

}  // namespace warppack::engine::difference
