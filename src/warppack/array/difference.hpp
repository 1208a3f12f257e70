// Helpers for frames that are differences. The usual calls compress and decompress such frames.
#pragma once

#include "warppack/array/descriptor.hpp"

namespace warppack {

/// Returns the hash of a difference's base as 32 hexadecimal digits. `frame` is in host memory, and
/// only its header and shared table are needed.
std::string read_base_hash(const descriptor& described, std::span<const std::byte> frame);

/// Returns whether a difference of `frame_bytes` bytes has under one bit per element. Most elements
/// are then unchanged, and an ordinary frame is not worth trying.
bool is_sparse_difference(const descriptor& described, u64 frame_bytes);

/// Returns whether a difference is at least a fifth smaller than the ordinary frame, which is
/// enough to justify depending on a base.
inline bool is_worth_its_base(u64 difference_bytes, u64 ordinary_bytes) {
  return difference_bytes <= ordinary_bytes - ordinary_bytes / 5;
}

/// How a difference stores its tiles.
struct difference_usage {
  u64 unchanged_tiles = 0;  ///< The number of tiles that equal the base.
  u64 raw_tiles = 0;        ///< The number of tiles that are stored raw.
  u64 raw_bytes = 0;        ///< The size of the raw tiles.
  u64 change_bytes = 0;     ///< The size of all other tiles.
};

/// Complements `inspect` for a difference in host memory. Throws if the index is malformed.
difference_usage inspect_difference(const descriptor& described, std::span<const std::byte> frame);

}  // namespace warppack
