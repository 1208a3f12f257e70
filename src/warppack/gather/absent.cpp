// What a build without CUDA has in the place of external.cpp and the kernels.
#include "warppack/core/error.hpp"
#include "warppack/engine/cuda/runtime.hpp"
#include "warppack/gather/flows/external.hpp"
#include "warppack/gather/kernels/launch.hpp"

namespace warppack::windowing {
namespace {

[[noreturn]] void lack_gpu() {
  throw error(error_kind::device, engine::cuda::why_unavailable().value_or(""));
}

}  // namespace

void launch_async(const plain_call&, cuda_stream) { lack_gpu(); }
void launch_async(const gather_call&, status*, std::span<std::byte>, cuda_stream) { lack_gpu(); }
void launch_async(const scatter_call&, std::span<std::byte>, compress_result*, std::span<std::byte>,
                  cuda_stream) {
  lack_gpu();
}

}  // namespace warppack::windowing

namespace warppack::cuda {

surface describe_surface(u64) { windowing::lack_gpu(); }
bool gpu_reaches(const void*) { windowing::lack_gpu(); }

}  // namespace warppack::cuda
