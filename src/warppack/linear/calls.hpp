// From a call's arguments to a kernel's job. These throw a usage error for what does not fit.
#pragma once

#include "warppack/linear/cuda.hpp"
#include "warppack/linear/schedule.hpp"

namespace warppack::linear {

struct product_call {
  product_job job;
  kernel_shape shape;
  u32 blocks;  ///< None for an input with no rows.
};

/// Without its frame.
packed_matrix checked_matrix(const descriptor& weights);
u32 checked_batch(u64 rows);

product_call checked_product(const descriptor& weights, std::span<const std::byte> frame,
                             cuda::linear_operands operands, std::span<std::byte> workspace,
                             engine::cuda::device_limits limits);

unpack_job checked_unpack(const descriptor& weights, std::span<const std::byte> frame,
                          u64 first_row, std::span<std::byte> values);

}  // namespace warppack::linear
