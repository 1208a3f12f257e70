// `rle`: runs of equal elements as their values and ends. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::rle {

inline constexpr u8 id = 10;
extern const codec definition;

}  // namespace warppack::codecs::rle
