// `mx`: block floating point, where that keeps the frame's bound. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::mx {

inline constexpr u8 id = 33;
extern const codec definition;

}  // namespace warppack::codecs::mx
