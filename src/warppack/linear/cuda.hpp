// Linear layers whose weights stay compressed.
#pragma once

#include "warppack/array/cuda.hpp"

namespace warppack::cuda {

/// The operands of `linear_async`. They are in device memory and in C order, and have the dtype of
/// the weights. The output must not overlap the input or the bias.
struct linear_operands {
  std::span<const std::byte> input;  ///< Has the shape [rows, inputs].
  std::span<const std::byte> bias;   ///< Has the shape [outputs], or is empty.
  std::span<std::byte> output;       ///< Has the shape [rows, outputs].
};

/// Returns the most input rows for which `linear_async` is faster than `unpack_async` followed by
/// cuBLAS. It is 0 before sm_80, where `linear_async` throws.
u64 linear_row_limit(const descriptor& weights);

/// Returns the workspace size in bytes for `linear_async`, which is 0 for up to 32 rows. A
/// workspace needs no alignment or clearing, and only one call may use it at a time.
u64 linear_workspace_size(const descriptor& weights, u64 rows);

/// Enqueues `output = input * transpose(weights) + bias`. Sums are in `f32` and are rounded once,
/// and the result is deterministic. The call never blocks or allocates, so it can be captured in a
/// CUDA graph.
///
/// The weights are an [outputs, inputs] matrix of `bf16` or `f16`. Their frame must use the
/// `float_pack` pipeline with its default tile, and be in device memory, aligned to 16 bytes.
///
/// No checksum is verified, so decompress a frame once when it arrives. A corrupt frame gives wrong
/// numbers, but never an access outside the buffers.
void linear_async(const descriptor& weights, std::span<const std::byte> frame,
                  linear_operands operands, std::span<std::byte> workspace, cuda_stream stream);

/// Enqueues the decompression of as many whole rows of the weights as fit in `values`, starting at
/// `first_row`, which must be a multiple of 16. The rules of `linear_async` for the frame apply.
void unpack_async(const descriptor& weights, std::span<const std::byte> frame, u64 first_row,
                  std::span<std::byte> values, cuda_stream stream);

}  // namespace warppack::cuda
