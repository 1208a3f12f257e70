// `fsst`: text as one-byte codes for a table of short strings. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::fsst {

inline constexpr u8 id = 28;
extern const codec definition;

/// A strip for each of a block's warps. Smaller tiles would spend most of their time on training.
inline constexpr u32 tile_bytes = 128 << 10;

}  // namespace warppack::codecs::fsst
