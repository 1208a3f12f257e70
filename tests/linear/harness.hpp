// The calls of linear/ on fibers and on a GPU, and weights to try them with.
#pragma once

#include "support/backend.hpp"
#include "warppack/linear/cuda.hpp"

namespace warppack::test {

struct packing {
  dtype type;
  const char* line;
  u16 kept_bits;  ///< Of the values that suit it.
};

inline constexpr std::array packings{packing{dtype::bf16, "float_pack", 0xffff},
                                     packing{dtype::f16, "float_pack", 0xffff},
                                     packing{dtype::f16, "float_pack(bits=12)", 0xfff8}};

double number_of(dtype type, u16 bits);
u16 bits_of(dtype type, double number);

std::vector<u16> normal_values(dtype type, u64 count, double deviation, u64 seed);

/// Rows of different scales, with a few misses everywhere. Every fifth tile has hundreds of them,
/// and every seventh so many that it is stored raw.
std::vector<u16> awkward_weights(packing form, u64 rows, u64 columns);

class linear_test : public on_each_backend {
 protected:
  /// Queues a product of what is in the back end's memory.
  void multiply(const descriptor& weights, std::span<const std::byte> frame,
                cuda::linear_operands operands, std::span<std::byte> workspace, cuda_stream stream);
  std::span<std::byte> place_workspace(const descriptor& weights, u64 rows);

  std::vector<u16> product(const descriptor& weights, const bytes& frame,
                           const std::vector<u16>& input, const std::vector<u16>& bias = {});
  bytes unpack(const descriptor& weights, const bytes& frame, u64 first_row, u64 rows);

  /// Of inputs and outputs, in elements.
  u32 misalignment = 0;
};

}  // namespace warppack::test
