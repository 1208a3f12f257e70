// The layout of a raw ANS chunk: segments of 32 KiB, each a header and an `ans` section. A segment
// of that size fits the shared memory of every card, so batches need no workspace.
#pragma once

#include "warppack/batch/chunk.hpp"
#include "warppack/codecs/ans/codec.hpp"
#include "warppack/codecs/ans/device_layout.hpp"

namespace warppack::batch::ans_chunk {

inline constexpr u32 segment_bytes = 32 << 10;
inline constexpr u32 stream_bits = 13;
inline constexpr u32 streams = segment_bytes >> stream_bits;
inline constexpr u32 magic = 0x414b5057;  // "WPKA"

struct header {
  u32 magic;
  u32 chunk_bytes;  ///< Of the whole chunk, uncompressed.
  u32 section_bytes;
  u32 reserved;
};

WARPPACK_HOST_DEVICE codecs::stage stage() {
  return {codecs::ans::id,
          {dtype::u8, segment_bytes},
          {codecs::ans::default_prob_bits, 0, stream_bits}};
}

/// Even an empty chunk has one.
WARPPACK_HOST_DEVICE u32 segment_count(u32 chunk_bytes) {
  return greater(ceil_div(chunk_bytes, segment_bytes), 1U);
}

WARPPACK_HOST_DEVICE u32 segment_size(u32 chunk_bytes, u32 segment) {
  return lesser(chunk_bytes - segment * segment_bytes, segment_bytes);
}

WARPPACK_HOST_DEVICE u32 bound(u32 chunk_bytes) {
  const u32 each =
      u32{sizeof(header)} + codecs::ans::preamble_bytes(codecs::ans::max_table_bytes, streams);
  return format::padded(chunk_bytes) + segment_count(chunk_bytes) * each;
}

/// Follows the headers, and gives the uncompressed size if they agree and the sections fill the
/// chunk. It does not look into the sections.
WARPPACK_HOST_DEVICE codecs::matching::expansion measure(const std::byte* input, u32 size) {
  if (size < sizeof(header)) return {false, 0};
  const u32 chunk_bytes = load_le<header>(input).chunk_bytes;
  if (chunk_bytes > max_chunk_bytes) return {false, 0};
  u32 at = 0;
  for (u32 left = segment_count(chunk_bytes); left > 0; --left) {
    if (size - at < sizeof(header)) return {false, 0};
    const auto next = load_le<header>(input + at);
    at += sizeof next;
    if (next.magic != magic || next.chunk_bytes != chunk_bytes || next.reserved != 0 ||
        next.section_bytes % 16 != 0 || next.section_bytes > size - at) {
      return {false, 0};
    }
    at += next.section_bytes;
  }
  return {at == size, chunk_bytes};
}

}  // namespace warppack::batch::ans_chunk
