// Long tests for a GPU, which scripts/check-gpu.sh runs and `ctest` does not.
#pragma once

#include "gather/frames.hpp"

namespace warppack::test {

class stress : public testing::Test {
 protected:
  void SetUp() override {
    if (const auto why = cuda::why_unavailable()) GTEST_SKIP() << "no GPU: " << *why;
  }
};

/// A stream, and copies through it.
class gpu_lane {
 public:
  cuda_stream stream() const { return owner_.get(); }
  buffer allocate(u64 size) const { return {size, stream(), cuda::device_memory()}; }

  buffer upload(std::span<const std::byte> host) const {
    buffer device = allocate(host.size());
    engine::cuda::copy_async(device.data(), host.data(), host.size(), stream());
    return device;
  }

  void download(std::span<const std::byte> device, bytes& host) const {
    host.resize(device.size());
    engine::cuda::copy_async(host.data(), device.data(), device.size(), stream());
    engine::cuda::synchronize(stream());
  }

  bytes download(std::span<const std::byte> device) const {
    bytes host;
    download(device, host);
    return host;
  }

 private:
  engine::cuda::owned_stream owner_;
};

}  // namespace warppack::test
