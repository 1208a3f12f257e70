#pragma once

#include "warppack/engine/cuda/runtime.hpp"
#include "warppack/warppack.hpp"

namespace warppack::test {

/// So that no test counts on what fresh device memory holds.
class poisoning_resource final : public memory_resource {
 public:
  void* allocate(std::size_t size, cuda_stream stream) override {
    void* const memory = cuda::device_memory().allocate(size, stream);
    engine::cuda::fill_async(memory, 0xa5, size, stream);
    return memory;
  }
  void deallocate(void* memory, std::size_t size, cuda_stream stream) noexcept override {
    cuda::device_memory().deallocate(memory, size, stream);
  }
};

}  // namespace warppack::test
