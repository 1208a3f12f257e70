// `dict`: elements as codes into the tile's distinct values. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::dict {

inline constexpr u8 id = 9;
extern const codec definition;

}  // namespace warppack::codecs::dict
