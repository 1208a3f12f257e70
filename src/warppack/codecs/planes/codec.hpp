// `planes`: residuals as bit planes, with a width for each 32. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::planes {

inline constexpr u8 id = 23;
extern const codec definition;

inline constexpr u32 group_elements = 32;

WARPPACK_HOST_DEVICE constexpr u32 groups_of(u32 count) { return ceil_div(count, group_elements); }

/// The section's first part.
WARPPACK_HOST_DEVICE constexpr u32 width_bytes(u32 count) { return align_up<4>(groups_of(count)); }

WARPPACK_HOST_DEVICE constexpr u32 largest_section(u32 count, u32 element_bytes) {
  return width_bytes(count) + groups_of(count) * group_elements * element_bytes;
}

/// Bit p of byte j of word k changes places with bit k of byte j of word p. So if that byte belongs
/// to element 8 j + k, word p becomes plane p; and the reverse.
WARPPACK_HOST_DEVICE void transpose(u32 (&words)[8]) {
  WARPPACK_UNROLL
  for (u32 distance = 1; distance < 8; distance *= 2) {
    const u32 kept = distance == 1 ? 0x55555555 : distance == 2 ? 0x33333333 : 0x0f0f0f0f;
    WARPPACK_UNROLL
    for (u32 pair = 0; pair < 4; ++pair) {
      const u32 k = pair / distance * 2 * distance + pair % distance;
      const u32 low = words[k];
      const u32 high = words[k + distance];
      words[k] = blend_bits(kept, low, high << distance);
      words[k + distance] = blend_bits(kept, low >> distance, high);
    }
  }
}

}  // namespace warppack::codecs::planes
