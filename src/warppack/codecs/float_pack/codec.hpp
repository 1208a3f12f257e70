// `float_pack`: 16-bit floats at a fixed rate, in the order that tensor cores take. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::float_pack {

inline constexpr u8 id = 27;
extern const codec definition;

/// The default tile, and the one that linear/ multiplies from.
inline constexpr u32 tile_rows = 16;
inline constexpr u32 tile_columns = 512;

}  // namespace warppack::codecs::float_pack
