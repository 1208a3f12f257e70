// `quantize`: floats to whole numbers of steps, within the frame's bound. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::quantize {

inline constexpr u8 id = 15;
extern const codec definition;

WARPPACK_HOST_DEVICE constexpr u32 code_bytes(dtype type) { return type == dtype::f64 ? 8 : 4; }

}  // namespace warppack::codecs::quantize
