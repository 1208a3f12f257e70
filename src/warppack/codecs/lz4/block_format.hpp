// Reading one sequence of a block. Both back ends judge blocks by this, so they refuse the same.
#pragma once

#include "warppack/codecs/matching/device_layout.hpp"

namespace warppack::codecs::lz4 {

using matching::sequence;

/// A nibble of this value says that more of the length follows.
inline constexpr u32 extended = 15;

/// No encoder makes a larger block of `input_bytes` bytes.
WARPPACK_HOST_DEVICE constexpr u32 block_bound(u32 input_bytes) {
  return input_bytes + input_bytes / 255 + 16;
}

inline constexpr u32 max_block_bytes = block_bound(matching::max_output_bytes);

/// Reads the sequence at `at`, which is below `size`, and moves `at` past it. Returns false if it
/// is malformed. The offset is not checked. `byte_at` is asked only for places below `size`.
template <class ByteAt>
WARPPACK_HOST_DEVICE bool read_sequence(const ByteAt& byte_at, u32 size, u32& at, sequence& read) {
  const auto length_from = [&](u32 length) {
    if (length != extended) return length;
    for (u32 more = 255; more == 255 && at < size && length <= matching::max_output_bytes;
         length += more) {
      more = byte_at(at++);
    }
    return length;
  };
  const u32 token = byte_at(at++);
  read.literals = length_from(token >> 4);
  read.literals_at = at;
  read.match = 0;
  read.offset = 0;
  at += read.literals;
  if (at + 2 > size || read.literals > matching::max_output_bytes) return at == size;

  read.offset = byte_at(at) | byte_at(at + 1) << 8;
  at += 2;
  read.match = length_from(token & 15) + matching::min_match;
  // What follows has at least a token and the closing literals. If it is too short to hold another
  // match as well, then it is all literals, and this is the last match.
  const u32 left = size - at;
  return read.match <= matching::max_output_bytes && left > matching::closing_literals &&
         read.match + left - 1 >= matching::last_match_distance;
}

/// A token and an offset.
inline constexpr u32 shortest_sequence = 3;

WARPPACK_HOST_DEVICE constexpr matching::token_finder_layout decoder_layout(u32 threads) {
  return {threads, matching::reach::near, shortest_sequence};
}

}  // namespace warppack::codecs::lz4
