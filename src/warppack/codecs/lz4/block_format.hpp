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

/// The device parses a slab at a time, of one slice for each thread. An odd number of words keeps
/// the threads in different banks.
inline constexpr u32 slice_bytes = 36;
/// Loaded beyond the slab, so that a sequence that `hops` can describe lies wholly in it.
inline constexpr u32 slab_margin = 256;

/// Offsets in the decoder's shared memory, after the expander's.
struct decoder_layout {
  u32 hops;  ///< These share the expander's entries and sequences, which are idle while they live.
  u32 slice_entries;
  u32 slab;
  u32 tokens;
  u32 next_slab;
  u32 total_bytes;

  WARPPACK_HOST_DEVICE constexpr explicit decoder_layout(u32 threads)
      : hops(matching::expander_layout(threads).entries),
        slice_entries(matching::expander_layout(threads).sequences),
        slab(matching::expander_layout(threads).total_bytes),
        tokens(slab + slice_bytes * threads + slab_margin),
        next_slab(tokens + 2 * (slice_bytes / 3) * threads),
        total_bytes(next_slab + 16) {}
};

}  // namespace warppack::codecs::lz4
