// `alp`: floats that were decimals, as their digits. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::alp {

inline constexpr u8 id = 13;
extern const codec definition;

}  // namespace warppack::codecs::alp
