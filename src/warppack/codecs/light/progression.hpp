#pragma once

#include "warppack/codecs/light/group.hpp"

namespace warppack::codecs::light {

/// Whether each element i is `first + i * step`, in the stream's width. All threads get one answer.
template <class T, class Team>
WARPPACK_TEAM bool is_progression(const Team& team, const elements& stream, T first, T step) {
  if (stream.count == 0) return true;
  const T mask = low_bits<T>(stream.bits());
  const auto differs = [&](T value, u32 index) { return ((first + index * step) & mask) ^ value; };
  for (u32 part = 1; part <= 2; ++part) {  // Two looks turn away nearly all that will fail.
    const u32 index = (stream.count - 1) / part;
    if (differs(stream.at<T>(index), index) != 0) return false;
  }
  bool matches = true;
  WARPPACK_NO_UNROLL
  for (u32 index = team.thread(); matches && index < stream.count; index += team.threads()) {
    matches = differs(stream.at<T>(index), index) == 0;
  }
  return team.all(matches);
}

}  // namespace warppack::codecs::light
