// `sequence`: a first value and a step. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::sequence {

inline constexpr u8 id = 12;
extern const codec definition;

}  // namespace warppack::codecs::sequence
