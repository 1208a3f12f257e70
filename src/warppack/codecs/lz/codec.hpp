// `lz`: LZ matching whose literals, lengths and offsets are separate streams. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"
#include "warppack/codecs/matching/estimate.hpp"

namespace warppack::codecs::lz {

inline constexpr u8 id = 4;
extern const codec definition;

/// The presets put `ans` on every port.
inline constexpr auto coding = matching::stream_coding::entropy;

inline constexpr u32 literal_port = 0;
// Each of these has a byte for each sequence.
inline constexpr u32 literal_length_port = 1;
inline constexpr u32 match_length_port = 2;
inline constexpr u32 offset_low_port = 3;
inline constexpr u32 offset_high_port = 4;

/// A length byte of this value says that the length is the section's next word.
inline constexpr u32 escape = 255;

WARPPACK_HOST_DEVICE u32 escapes_in(const matching::sequence& one) {
  return (one.literals >= escape ? 1 : 0) + (one.match - matching::min_match >= escape ? 1 : 0);
}

/// Writes all of sequence `index` but its literals. `long_lengths` is its place in the section.
WARPPACK_HOST_DEVICE void write_sequence(const step& work, u32 index, const matching::sequence& one,
                                         std::byte* long_lengths) {
  const auto write_length = [&](u32 port, u32 length) {
    work.ports[port].data[index] = static_cast<std::byte>(lesser(length, escape));
    if (length < escape) return;
    store_le(long_lengths, length);
    long_lengths += 4;
  };
  write_length(literal_length_port, one.literals);
  write_length(match_length_port, one.match - matching::min_match);
  work.ports[offset_low_port].data[index] = static_cast<std::byte>(one.offset);
  work.ports[offset_high_port].data[index] = static_cast<std::byte>(one.offset >> 8);
}

WARPPACK_HOST_DEVICE void set_port_sizes(step& work, u32 literals, u32 sequences) {
  work.ports[literal_port].size = literals;
  WARPPACK_UNROLL
  for (u32 port = literal_length_port; port <= offset_high_port; ++port)
    work.ports[port].size = sequences;
}

WARPPACK_HOST_DEVICE bool sizes_agree(const step& work, u64 section_bytes) {
  const u32 sequences = work.ports[literal_length_port].size;
  return section_bytes % 4 == 0 && work.ports[match_length_port].size == sequences &&
         work.ports[offset_low_port].size == sequences &&
         work.ports[offset_high_port].size == sequences;
}

}  // namespace warppack::codecs::lz
