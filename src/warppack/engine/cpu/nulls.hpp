// What lies under a tile's nulls.
#pragma once

#include <algorithm>

#include "warppack/engine/tile.hpp"

namespace warppack::engine::cpu {

/// Whether `first` starts a word of validity bytes that are all 1, as most are.
inline bool has_eight_valid(const std::byte* validity, u32 first, u32 end) {
  return first % 8 == 0 && first + 8 <= end && load_le<u64>(validity + first) == 0x0101010101010101;
}

/// Makes each validity byte 0 or 1, and fills the nulls as `null_fill_span` says.
inline void fill_nulls(std::byte* values, std::byte* validity, u32 count, std::size_t width) {
  for (u32 first = 0; first < count; first += null_fill_span) {
    const u32 end = lesser(first + null_fill_span, count);
    u32 source = first;
    while (source < end && validity[source] == std::byte{}) ++source;
    if (source == end) {
      std::fill(values + first * width, values + end * width, std::byte{});
      continue;
    }
    for (u32 element = first; element < end; ++element) {
      if (has_eight_valid(validity, element, end)) {
        source = element += 7;
      } else if (validity[element] == std::byte{}) {
        std::copy_n(values + source * width, width, values + element * width);
      } else {
        validity[element] = std::byte{1};
        source = element;
      }
    }
  }
}

/// Makes each validity byte 0 or 1, and each null zero.
inline void zero_nulls(std::byte* values, std::byte* validity, u32 count, std::size_t width) {
  for (u32 element = 0; element < count; ++element) {
    if (has_eight_valid(validity, element, count)) {
      element += 7;
    } else if (validity[element] == std::byte{}) {
      std::fill_n(values + element * width, width, std::byte{});
    } else {
      validity[element] = std::byte{1};
    }
  }
}

}  // namespace warppack::engine::cpu
