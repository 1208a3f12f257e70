// An array's memory as the calls take it, on either back end.
#pragma once

#include "warppack/array/descriptor.hpp"
#include "warppack/core/status.hpp"
#include "warppack/engine/job.hpp"

namespace warppack {

/// C-ordered elements. No address needs any alignment beyond its element's.
struct array_input {
  std::span<const std::byte> values;
  /// If the descriptor is nullable: a byte for each element, 0 where it is null.
  std::span<const std::byte> validity = {};
  /// If the descriptor is of a difference: the earlier values, of the same dtype and shape.
  std::span<const std::byte> base = {};
};

/// The tiles that fail are filled with zeros, and all others are restored.
struct array_output {
  std::span<std::byte> values;
  /// If the descriptor is nullable: gets 1 for each element, or 0 where it is null, and the value
  /// is then zero.
  std::span<std::byte> validity = {};
  /// Optional: gets each tile's fault, or `fault::none`.
  std::span<fault> tile_faults = {};
  /// If the frame is a difference: the values that it was made from. They may be `values` itself,
  /// and a fault then changes nothing.
  std::span<const std::byte> base = {};
};

/// These throw a usage error unless the sizes are those of `described`.
engine::encode_buffers checked_buffers(const descriptor& described, array_input input,
                                       std::span<std::byte> frame);
engine::decode_buffers checked_buffers(const descriptor& described,
                                       std::span<const std::byte> frame, array_output output);

}  // namespace warppack
