// `delta`: each element less the one before it. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::delta {

inline constexpr u8 id = 7;
extern const codec definition;

}  // namespace warppack::codecs::delta
