#include "warppack/linear/cuda.hpp"

#include "warppack/linear/launch.hpp"

namespace warppack::cuda {

u64 linear_row_limit(const descriptor& weights) {
  const linear::packed_matrix matrix = linear::checked_matrix(weights);
  return linear::row_limit(matrix, linear::kernel_limits());
}

u64 linear_workspace_size(const descriptor& weights, u64 rows) {
  const linear::packed_matrix matrix = linear::checked_matrix(weights);
  if (rows == 0) return 0;
  return linear::make_schedule(matrix, linear::checked_batch(rows), linear::kernel_limits())
      .workspace_bytes;
}

void linear_async(const descriptor& weights, std::span<const std::byte> frame,
                  linear_operands operands, std::span<std::byte> workspace, cuda_stream stream) {
  const auto limits = linear::kernel_limits();
  linear::launch_async(linear::checked_product(weights, frame, operands, workspace, limits), limits,
                       stream);
}

void unpack_async(const descriptor& weights, std::span<const std::byte> frame, u64 first_row,
                  std::span<std::byte> values, cuda_stream stream) {
  linear::launch_async(linear::checked_unpack(weights, frame, first_row, values),
                       linear::kernel_limits(), stream);
}

}  // namespace warppack::cuda
