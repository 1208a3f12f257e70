// What the LZ codecs share. Their data is a list of sequences: some literal bytes, then a copy of
// earlier output.
#pragma once

#include "warppack/core/integer.hpp"

namespace warppack::codecs::matching {

inline constexpr u32 max_output_bytes = 16 << 20;
inline constexpr u32 min_match = 4;
inline constexpr u32 max_offset = 0xffff;

/// LZ4's rules for the end of a block, which the matcher keeps for every codec.
inline constexpr u32 closing_literals = 5;
inline constexpr u32 last_match_distance = 12;

struct sequence {
  u32 literals_at;  ///< In whatever holds the literals.
  u32 literals;
  u32 match;  ///< 0 only in the last sequence.
  u32 offset;
};

struct expansion {
  bool sound;
  u32 size;  ///< If sound: of all the output, even where that was more than there was room for.
};

}  // namespace warppack::codecs::matching
