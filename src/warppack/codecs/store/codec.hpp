// `store` keeps a stream as it is. Every port left open ends in it.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::store {

inline constexpr u8 id = 0;
extern const codec definition;

}  // namespace warppack::codecs::store
