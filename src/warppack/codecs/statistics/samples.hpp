#pragma once

#include "warppack/core/integer.hpp"

namespace warppack::codecs {

/// Spreads samples over `count` places by the golden ratio, which falls in step with no row length.
WARPPACK_HOST_DEVICE u32 sample_position(u32 sample, u32 count) {
  return multiply_high((sample + 1) * 0x9e3779b9U, count);
}

}  // namespace warppack::codecs
