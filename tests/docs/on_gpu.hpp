// The fixture of the snippets that need a GPU. A test declares what its page takes for granted,
// includes the snippet, and checks the result. None is in warppack's namespace, so a snippet that
// lacks a prefix does not compile.
#pragma once

#include <cuda_runtime.h>

#include <cstring>
#include <numeric>

#include "docs/reader.hpp"
#include "warppack/array/cuda.hpp"

namespace manual {

using warppack::test::bytes;
using warppack::test::bytes_of;
using warppack::test::same_bytes;

class manual_on_gpu : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (const auto why = warppack::cuda::why_unavailable()) GTEST_SKIP() << "no GPU: " << *why;
  }

  /// A copy in device memory, which lasts as long as the test.
  template <class T>
  std::span<std::byte> place(const std::vector<T>& values) {
    const auto placed =
        memory_.emplace_back(values.size() * sizeof(T), stream, warppack::cuda::device_memory())
            .span();
    EXPECT_EQ(cudaMemcpy(placed.data(), values.data(), placed.size(), cudaMemcpyDefault),
              cudaSuccess);
    return placed;
  }

  std::span<std::byte> zeros(std::size_t size) { return place(bytes(size)); }

  template <class T>
  T* zeroed() {
    return reinterpret_cast<T*>(zeros(sizeof(T)).data());
  }

  template <class T = std::byte>
  static std::vector<T> fetch(std::span<const std::byte> placed) {
    std::vector<T> values(placed.size() / sizeof(T));
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
    EXPECT_EQ(cudaMemcpy(values.data(), placed.data(), placed.size(), cudaMemcpyDefault),
              cudaSuccess);
    return values;
  }

  template <class T>
  static T value_at(const T* placed) {
    return fetch<T>(std::as_bytes(std::span(placed, 1))).front();
  }

  /// The default stream, on which some snippets launch their kernels.
  cudaStream_t stream = nullptr;

 private:
  std::vector<warppack::buffer> memory_;
};

/// 0, 1, 2 and so on, starting again at `period`.
inline std::vector<float> counting(std::size_t count, std::size_t period = 1 << 24) {
  std::vector<float> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<float>(i % period);
  return values;
}

}  // namespace manual
