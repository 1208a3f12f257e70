// An array's memory as the calls take it, on either back end.
#pragma once

#include "warppack/array/descriptor.hpp"
#include "warppack/core/status.hpp"
#include "warppack/engine/job.hpp"

namespace warppack {

/// The uncompressed input of a call. The spans are in host memory for `cpu::` calls and in device
/// memory for `cuda::` calls. They need only the alignment of one element.
struct array_input {
  /// The elements in C order. The size must be the descriptor's `uncompressed_size()`.
  std::span<const std::byte> values;
  /// For a nullable descriptor: one byte per element, which is 0 for a null.
  std::span<const std::byte> validity = {};
  /// For a difference: the earlier values, with the same dtype and shape.
  std::span<const std::byte> base = {};
};

/// The destination of a decompression, with the same memory rules as `array_input`. A corrupt tile
/// is filled with zeros, and all other tiles are still restored.
struct array_output {
  /// Receives the elements in C order. The size must be the descriptor's `uncompressed_size()`.
  std::span<std::byte> values;
  /// For a nullable descriptor: receives 1 for each valid element and 0 for each null. The value of
  /// a null is zero.
  std::span<std::byte> validity = {};
  /// Optional: receives the fault of each tile, or `fault::none`.
  std::span<fault> tile_faults = {};
  /// For a difference: the values that it was made from. The base must be `values` itself or not
  /// overlap it. When it is `values`, a fault leaves it unchanged.
  std::span<const std::byte> base = {};
};

/// @cond INTERNAL
/// These throw a usage error unless the sizes are those of `described`.
engine::encode_buffers checked_buffers(const descriptor& described, array_input input,
                                       std::span<std::byte> frame);
engine::decode_buffers checked_buffers(const descriptor& described,
                                       std::span<const std::byte> frame, array_output output);
/// @endcond

}  // namespace warppack
