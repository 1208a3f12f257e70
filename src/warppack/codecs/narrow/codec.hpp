// `narrow`: a byte for each residual, and the low bytes of the long ones aside. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::narrow {

inline constexpr u8 id = 22;
extern const codec definition;

/// The device encoder keeps, for each thread, where its tails start.
inline constexpr u32 staging_bytes = 4 * 32 * max_warps;

}  // namespace warppack::codecs::narrow
