// The fixed parts of a frame that is a difference from a base. docs/format.md is the specification.
#pragma once

#include "warppack/core/integer.hpp"

namespace warppack::format {

inline constexpr u8 flag_difference = 16;

/// A tile is rows of pieces. The pieces at one place in every row are a *strand*, which one thread
/// of a GPU codes.
inline constexpr u32 strands = 256;
inline constexpr u32 piece_bytes = 16;
inline constexpr u32 row_bytes = strands * piece_bytes;

/// A strand has at most 64 elements, so that a set of them is one word.
WARPPACK_HOST_DEVICE constexpr u32 difference_rows(u32 element_bytes) {
  return element_bytes == 1 ? 4 : 8;
}

/// What a tile's index entry has in the place of a pipeline.
enum class difference_tile : u8 { raw, changes };

struct base_hash {
  u32 words[4];
};

/// What the encoder expects of the changes. Any values decode.
struct change_model {
  u16 threshold;    ///< Bases with a lower exponent are *small*, and likely to change.
  u16 scale;        ///< A change has about this many bits, less its base's exponent,
  u16 fewest_bits;  ///< but no fewer than these.
};

/// The frame's only shared table.
struct difference_table {
  base_hash base;
  change_model model;
  u16 zeros[5];
};

}  // namespace warppack::format
