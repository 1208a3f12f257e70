// `for`: elements as offsets from their group's least, over a common divisor. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::frame_of_reference {

inline constexpr u8 id = 6;
extern const codec definition;

}  // namespace warppack::codecs::frame_of_reference
