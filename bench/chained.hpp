// The baseline that one launch is measured against: the same device functions, with a launch for
// each codec of a chain, and the values in global memory between them.
#pragma once

#include "warppack/warppack.hpp"

namespace warppack::bench {

/// For a light frame of 4-byte elements without nulls. A table's own chain runs in the launch that
/// uses it, which flatters this baseline. `outcome` must start as success.
void decompress_chained(const descriptor& described, std::span<const std::byte> frame,
                        std::span<std::byte> values, status* outcome, cuda_stream stream);

}  // namespace warppack::bench
