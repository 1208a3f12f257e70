// `float_split`: exponents apart from signs and mantissas. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::float_split {

inline constexpr u8 id = 2;
extern const codec definition;

inline constexpr u32 exponent_port = 0;
inline constexpr u32 mantissa_port = 1;

}  // namespace warppack::codecs::float_split
