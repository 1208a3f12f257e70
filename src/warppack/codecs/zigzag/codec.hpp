// `zigzag`: small numbers of either sign as small unsigned ones. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::zigzag {

inline constexpr u8 id = 8;
extern const codec definition;

}  // namespace warppack::codecs::zigzag
