#include "warppack/codegen/loaded_cubin.hpp"

#include "warppack/engine/cuda/check.hpp"

namespace warppack::codegen {
namespace {

using engine::cuda::check;

int current_device() {
  int device = 0;
  check(cudaGetDevice(&device), "finding the current GPU");
  return device;
}

u32 attribute(cudaDeviceAttr which) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, current_device()), "asking about the GPU");
  return static_cast<u32>(value);
}

}  // namespace

u32 current_sm() {
  return 100 * attribute(cudaDevAttrComputeCapabilityMajor) +
         10 * attribute(cudaDevAttrComputeCapabilityMinor);
}

loaded_cubin::loaded_cubin(image cubin) : cubin_(std::move(cubin)) {
  if (cubin_.empty()) throw error(error_kind::usage, "the cubin is empty");
  check(cudaLibraryLoadData(&library_, cubin_.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "loading a cubin");
}

loaded_cubin::~loaded_cubin() { cudaLibraryUnload(library_); }

void loaded_cubin::launch_by_address(const char* kernel, launch_shape shape, cuda_stream stream,
                                     void** arguments) const {
  constexpr u32 default_shared_limit = 48 << 10;
  cudaKernel_t found = nullptr;
  check(cudaLibraryGetKernel(&found, library_, kernel), "looking for a kernel in a cubin");
  if (shape.shared_bytes > default_shared_limit) {
    check(cudaKernelSetAttributeForDevice(found, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                          static_cast<int>(shape.shared_bytes), current_device()),
          "raising a kernel's shared memory");
  }
  const auto [x, y, z] = shape.threads;
  check(cudaLaunchKernel(found, shape.blocks, {x, y, z}, arguments, shape.shared_bytes, stream),
        "launching a kernel");
}

}  // namespace warppack::codegen
