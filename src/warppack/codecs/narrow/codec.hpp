// `narrow`: a byte for each residual, and the low bytes of the long ones aside. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::narrow {

inline constexpr u8 id = 22;
extern const codec definition;

}  // namespace warppack::codecs::narrow
