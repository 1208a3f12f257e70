// The values that a lossy codec stores exactly: their masks, and the section that holds those.
#pragma once

#include <span>

#include "warppack/codecs/step.hpp"

namespace warppack::codecs::quantize {

inline constexpr u32 codes_port = 0;
inline constexpr u32 outliers_port = 1;

/// A mask has a word for each group, and the section a `span_head` for each span.
inline constexpr u32 group_elements = 32;
inline constexpr u32 span_groups = 32;

/// A bit for each of the span's groups.
struct span_head {
  u32 marked;  ///< It has an exception.
  u32 mixed;   ///< It has other elements too, so its `exact` word is stored.
  u32 fresh;   ///< Its `fresh` word is stored.
};

/// A bit for each element.
struct masks {
  u32 count;   ///< Of elements.
  u32* exact;  ///< It is an exception.
  u32* fresh;  ///< It is an exception, and not the same as the one before.

  /// In `bytes_for(elements)` of `memory`.
  WARPPACK_HOST_DEVICE masks(std::byte* memory, u32 elements)
      : count(elements), exact(reinterpret_cast<u32*>(memory)), fresh(exact + groups()) {}

  WARPPACK_HOST_DEVICE u32 groups() const { return ceil_div(count, group_elements); }

  WARPPACK_HOST_DEVICE static constexpr u32 bytes_for(u32 elements) {
    return format::padded(8 * ceil_div(elements, group_elements));
  }
};

WARPPACK_HOST_DEVICE constexpr u32 head_bytes(u32 elements) {
  return ceil_div(elements, span_groups * group_elements) * u32{sizeof(span_head)};
}

/// The bits of a group's word that stand for elements.
WARPPACK_HOST_DEVICE u32 present_in(u32 group, u32 count) {
  const u32 present = count - lesser(count, group * group_elements);
  return present >= group_elements ? ~0U : (1U << present) - 1;
}

/// What the CPU encoder may write in: the largest section, and then the masks.
constexpr u32 section_room(u32 elements) {
  return format::padded(head_bytes(elements)) + 2 * masks::bytes_for(elements);
}

inline masks masks_in_room(std::byte* section, u32 elements) {
  return {section + section_room(elements) - masks::bytes_for(elements), elements};
}

/// Given `exact`, fills the port of outliers and writes the section. Returns its size.
u32 write_exceptions(step& work, masks marked, std::byte* section);

/// Overwrites the exceptions among the step's values. Returns false if they are malformed.
bool restore_exceptions(const step& work, std::span<const std::byte> section);

}  // namespace warppack::codecs::quantize
