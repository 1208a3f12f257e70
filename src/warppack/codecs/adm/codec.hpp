// `adm`: 16- and 32-bit symbols as bytes and side streams. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::adm {

inline constexpr u8 id = 20;
extern const codec definition;

}  // namespace warppack::codecs::adm
