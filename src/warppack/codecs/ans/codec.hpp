// `ans`: interleaved rANS over bytes. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::ans {

inline constexpr u8 id = 1;
extern const codec definition;

}  // namespace warppack::codecs::ans
