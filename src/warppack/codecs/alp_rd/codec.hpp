// `alp_rd`: floats with a short code in the place of their highest bits. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::alp_rd {

inline constexpr u8 id = 14;
extern const codec definition;

}  // namespace warppack::codecs::alp_rd
