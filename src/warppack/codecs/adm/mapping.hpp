// The mapping that `adm` and `mans` share: its arithmetic, and its CPU code.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::adm {

inline constexpr u32 group_size = 512;
inline constexpr u32 escape = 255;
inline constexpr u32 samples = 32;

/// The streams of one stage, for elements of `width` bytes. `codes` has a byte for each.
struct mapping {
  stream values;
  std::byte* codes;
  stream escapes;
  stream centers;
  u32 width;

  WARPPACK_HOST_DEVICE u32 count_of(stream elements) const { return elements.size >> width / 2; }
  WARPPACK_HOST_DEVICE u32 count() const { return count_of(values); }
  WARPPACK_HOST_DEVICE u32 groups() const { return ceil_div(count(), group_size); }
  WARPPACK_HOST_DEVICE u32 count_in(u32 group) const {
    return lesser(count() - group * group_size, group_size);
  }

  WARPPACK_HOST_DEVICE bool has_its_centers() const {
    return count_of(centers) == 1 || count_of(centers) == groups();
  }
  WARPPACK_HOST_DEVICE u32 center_index(u32 group) const {
    return count_of(centers) == 1 ? 0 : group;
  }

  /// `value - center`, as a signed number of an element's width.
  WARPPACK_HOST_DEVICE i32 offset_of(u32 value, u32 center) const {
    const u32 spare = 32 - 8 * width;
    return static_cast<i32>((value - center) << spare) >> spare;
  }
  WARPPACK_HOST_DEVICE u32 distance_of(u32 value, u32 center) const {
    const i32 offset = offset_of(value, center);
    return static_cast<u32>(offset) << 1 ^ static_cast<u32>(offset >> 31);
  }
  WARPPACK_HOST_DEVICE u32 value_of(u32 distance, u32 center) const {
    if (width == 2) distance &= 0xffff;
    return center + (distance >> 1 ^ (0 - (distance & 1)));
  }
};

/// The stage's input, and the two side ports from `first_side_port` on.
WARPPACK_HOST_DEVICE mapping mapping_of(const step& work, std::byte* codes, u32 first_side_port) {
  return {work.values, codes, work.ports[first_side_port], work.ports[first_side_port + 1],
          size_of(work.stage->input.type)};
}

struct side_sizes {
  u32 escapes;
  u32 centers;

  WARPPACK_HOST_DEVICE void set_in(step& work, u32 first_side_port) const {
    work.ports[first_side_port].size = escapes;
    work.ports[first_side_port + 1].size = centers;
  }
};

/// Where sample `number` lies among `count` elements: in its own stretch, at no regular place.
WARPPACK_HOST_DEVICE u32 sample_at(u32 number, u32 count) {
  return multiply_high(number * (~0U / samples) + number * 0x9e3779b9U / samples, count);
}

/// What samples say of some elements. They are ordered by their offsets from the first sample, so
/// that numbers on both sides of a wrap stay together, whatever the dtype's sign.
struct spread {
  u32 median;
  u32 between_quartiles;

  /// `ranked(r)` is the offset that has r others before it.
  template <class Ranked>
  WARPPACK_HOST_DEVICE static spread of(u32 first_sample, Ranked&& ranked) {
    return {first_sample + ranked(samples / 2), ranked(3 * samples / 4) - ranked(samples / 4)};
  }

  WARPPACK_HOST_DEVICE bool suits(const mapping& streams, u32 center) const {
    return streams.distance_of(median, center) / 2 <= between_quartiles;
  }
};

inline constexpr u32 scratch_bytes = max_warps * sizeof(u32);

bool takes(dtype type);
stream_type escapes_for(stream_type input);
stream_type centers_for(stream_type input);

WARPPACK_HOST_DEVICE stream_type codes_for(stream_type input) {
  return {dtype::u8, input.capacity >> size_of(input.type) / 2};
}

side_sizes map(const mapping& streams);
/// Works backwards, so the codes may lie at the start of the values. False if they are malformed.
bool unmap(const mapping& streams);

}  // namespace warppack::codecs::adm
