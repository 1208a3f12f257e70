// What is particular to frames that are differences. The usual calls make and decode them.
#pragma once

#include "warppack/array/descriptor.hpp"

namespace warppack {

/// The hash of the base, as 32 hexadecimal digits. `frame` is in host memory, and needs only its
/// header and shared table.
std::string read_base_hash(const descriptor& described, std::span<const std::byte> frame);

/// Whether a difference of that size is so small that an ordinary frame is not worth trying. It has
/// under one bit an element, so most elements are as they were.
bool is_sparse_difference(const descriptor& described, u64 frame_bytes);

/// Whether a difference saves enough over the ordinary frame to be worth needing its base: a fifth.
inline bool is_worth_its_base(u64 difference_bytes, u64 ordinary_bytes) {
  return difference_bytes <= ordinary_bytes - ordinary_bytes / 5;
}

struct difference_usage {
  u64 unchanged_tiles = 0;
  u64 raw_tiles = 0;
  u64 raw_bytes = 0;
  u64 change_bytes = 0;  ///< Of all other tiles.
};

/// What `inspect` leaves out of a difference. Throws if the index is malformed.
difference_usage inspect_difference(const descriptor& described, std::span<const std::byte> frame);

}  // namespace warppack
