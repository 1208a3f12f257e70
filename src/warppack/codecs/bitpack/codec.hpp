// `bitpack`: each group in as few bits as it needs, with patches for outliers. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::bitpack {

inline constexpr u8 id = 5;
extern const codec definition;

}  // namespace warppack::codecs::bitpack
