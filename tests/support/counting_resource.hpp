#pragma once

#include <algorithm>

#include "warppack/warppack.hpp"

namespace warppack::test {

class counting_resource final : public memory_resource {
 public:
  explicit counting_resource(bool on_gpu) : on_gpu_(on_gpu) {}

  void* allocate(std::size_t size, cuda_stream stream) override {
    ++allocations;
    peak = std::max(peak, held += size);
    return on_gpu_ ? cuda::device_memory().allocate(size, stream) : ::operator new(size);
  }
  void deallocate(void* memory, std::size_t size, cuda_stream stream) noexcept override {
    held -= size;
    on_gpu_ ? cuda::device_memory().deallocate(memory, size, stream) : ::operator delete(memory);
  }

  u64 allocations = 0;
  u64 held = 0;
  u64 peak = 0;

 private:
  bool on_gpu_;
};

}  // namespace warppack::test
