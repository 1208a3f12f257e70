// `lorenzo8`: N-D prediction of bytes. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::lorenzo8 {

inline constexpr u8 id = 25;
extern const codec definition;

}  // namespace warppack::codecs::lorenzo8
