// What the products should be, worked out on the host.
#pragma once

#include "bench/linear/cublas.hpp"

namespace warppack::bench::linear {

/// `bf16` values from a normal distribution, the same in every run.
std::vector<std::byte> random_inputs(u64 count);

/// Some outputs of one product, in double precision.
class sampled_product {
 public:
  /// The matrix is `weights` over and over. `input` has whole rows.
  sampled_product(matrix_shape size, std::span<const std::byte> weights,
                  std::span<const std::byte> input);

  /// The sum over the samples.
  double squared_error(std::span<const std::byte> output) const;

  /// Throws unless the samples are right, and all of `output` is close to `yardstick`. That leaves
  /// room for rounding and for any order of the sums.
  void require_close(std::span<const std::byte> output, std::span<const std::byte> yardstick) const;

 private:
  struct sample {
    u64 index;
    double value;
  };

  std::vector<sample> samples_;
};

}  // namespace warppack::bench::linear
