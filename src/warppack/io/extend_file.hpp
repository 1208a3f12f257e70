#pragma once

#include <span>

#include "warppack/core/integer.hpp"

namespace warppack::io {

/// Adds to a regular file that is open for reading and writing, and that ends at `offset`. Returns
/// 0, or the `errno` of a failure.
int extend_file(int file, u64 offset, std::span<const std::byte> bytes);

}  // namespace warppack::io
