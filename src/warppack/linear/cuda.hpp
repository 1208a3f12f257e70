// Linear layers whose weights stay compressed. The weights are an [outputs, inputs] matrix of bf16
// or f16, in a frame with the pipeline `float_pack` and its default tile, at a multiple of 16 bytes
// in the current GPU's memory.
//
// These calls never wait, allocate or read back, and can be captured into a graph. They verify
// nothing, so decompress a frame once when it arrives. Damage gives wrong numbers, but no access
// outside the buffers.
#pragma once

#include "warppack/array/cuda.hpp"

namespace warppack::cuda {

/// All have the weights' dtype, and are in C order.
struct linear_operands {
  std::span<const std::byte> input;  ///< [rows, inputs]
  std::span<const std::byte> bias;   ///< [outputs], or empty.
  std::span<std::byte> output;       ///< [rows, outputs]
};

/// The most rows for which `linear_async` is faster than `unpack_async` and cuBLAS. It is 0 before
/// sm_80, where `linear_async` throws.
u64 linear_row_limit(const descriptor& weights);

/// 0 for up to 32 rows. A workspace needs no alignment or clearing, and serves one call at a time.
u64 linear_workspace_size(const descriptor& weights, u64 rows);

/// `output = input * transpose(weights) + bias`, summed in f32 and rounded once. The same call
/// gives the same bits each time.
void linear_async(const descriptor& weights, std::span<const std::byte> frame,
                  linear_operands operands, std::span<std::byte> workspace, cuda_stream stream);

/// Decodes as many whole rows as `values` holds, from a `first_row` that is a multiple of 16.
void unpack_async(const descriptor& weights, std::span<const std::byte> frame, u64 first_row,
                  std::span<std::byte> values, cuda_stream stream);

}  // namespace warppack::cuda
