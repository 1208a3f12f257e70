// `constant`: one value for all elements. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::constant {

inline constexpr u8 id = 11;
extern const codec definition;

}  // namespace warppack::codecs::constant
