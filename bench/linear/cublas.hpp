// The yardstick. It is loaded on use, so that the other suites start without it.
#pragma once

#include <memory>

#include "bench/measure.hpp"

struct cublasContext;

namespace warppack::bench::linear {

/// Of a layer's weights, which lie row by row as `[outputs, inputs]`.
struct matrix_shape {
  u64 outputs;
  u64 inputs;

  u64 elements() const { return outputs * inputs; }
};

inline constexpr u64 value_bytes = 2;

/// Products of `bf16` values that are summed in `f32`, as PyTorch asks for them.
class cublas {
 public:
  static std::optional<std::string> why_unavailable();

  explicit cublas(cuda_stream stream);

  /// As in "cublas-13.0.0".
  std::string name() const;

  /// `output = input × weightsᵀ`, for as many rows as `input` has.
  void multiply_async(matrix_shape size, const std::byte* weights, std::span<const std::byte> input,
                      std::byte* output) const;

 private:
  buffer workspace_;
  std::shared_ptr<cublasContext> handle_;
};

}  // namespace warppack::bench::linear
