// `cast`: floats rounded to f16 or bf16, where that keeps the frame's bound. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::cast {

inline constexpr u8 id = 32;
extern const codec definition;

}  // namespace warppack::codecs::cast
