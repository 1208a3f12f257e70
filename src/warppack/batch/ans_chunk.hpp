// The layout of a raw ANS chunk: segments, each a header, the mantissas if it holds floats, and an
// `ans` section of up to eight streams. Those fit the shared memory of every card, so chunks need
// no workspace.
#pragma once

#include "warppack/batch/terms.hpp"
#include "warppack/codecs/ans/device_layout.hpp"
#include "warppack/codecs/float_split/units.hpp"
#include "warppack/codecs/matching/sequence.hpp"

namespace warppack::batch::ans_chunk {

inline constexpr u32 magic = 0x414b5057;  // "WPKA"

struct header {
  u32 magic;
  u32 chunk_bytes;  ///< Of the whole chunk, uncompressed.
  u32 body_bytes;   ///< From here to the next header.
  u32 float_bytes;
};

WARPPACK_HOST_DEVICE constexpr bool takes(dtype type) {
  return type == dtype::u8 || is_float(type);
}

struct layout {
  u32 float_bytes;  ///< 0 for plain bytes.

  WARPPACK_HOST_DEVICE static constexpr layout of(dtype type) {
    return {is_float(type) ? size_of(type) : 0};
  }

  /// The input's bytes for each symbol.
  WARPPACK_HOST_DEVICE constexpr u32 unit_bytes() const {
    return float_bytes == 0 ? 1 : greater(float_bytes, 2U);
  }
  WARPPACK_HOST_DEVICE constexpr u32 segment_bytes() const {
    return float_bytes == 0 ? 32 << 10 : 64 << 10;
  }

  /// Even an empty chunk has one.
  WARPPACK_HOST_DEVICE constexpr u32 segment_count(u32 chunk_bytes) const {
    return greater(ceil_div(chunk_bytes, segment_bytes()), 1U);
  }
  WARPPACK_HOST_DEVICE constexpr u32 segment_size(u32 chunk_bytes, u32 segment) const {
    return lesser(chunk_bytes - segment * segment_bytes(), segment_bytes());
  }

  WARPPACK_HOST_DEVICE constexpr codecs::float_split::port_sizes parts(u32 segment_size) const {
    return {unit_bytes(), segment_size};
  }
  /// Where the section starts in a segment's body.
  WARPPACK_HOST_DEVICE constexpr u32 section_at(u32 segment_size) const {
    return align_up<16>(parts(segment_size).mantissa_bytes);
  }

  WARPPACK_HOST_DEVICE constexpr codecs::ans::parameters coding(
      u32 most_chunk_bytes = max_chunk_bytes) const {
    const u32 stream_bits = float_bytes == 0 ? 13 : float_bytes == 8 ? 11 : 12;
    return {stream_bits, parts(segment_size(most_chunk_bytes, 0)).units};
  }

  /// In a whole segment. Each keeps a warp busy.
  WARPPACK_HOST_DEVICE constexpr u32 streams() const {
    return coding().stream_count(coding().capacity);
  }

  WARPPACK_HOST_DEVICE constexpr u32 bound(u32 chunk_bytes) const {
    const u32 count = segment_count(chunk_bytes);
    const u32 last = segment_size(chunk_bytes, count - 1);
    const u32 each =
        u32{sizeof(header)} + codecs::ans::preamble_bytes(codecs::ans::max_table_bytes, streams());
    return chunk_bytes - last + section_at(last) + align_up<16>(parts(last).units) + count * each;
  }

  // The shared memory that a group of `warps` needs.

  WARPPACK_HOST_DEVICE constexpr u32 compress_scratch_bytes(u32 warps, u32 most_chunk_bytes) const {
    const codecs::ans::staging_layout staging(coding(most_chunk_bytes));
    return u32{sizeof(codecs::ans::encode_scratch)} +
           lesser(staging.slot(warps), staging.total_bytes);
  }
  WARPPACK_HOST_DEVICE constexpr u32 decompress_scratch_bytes(u32 warps) const {
    return codecs::ans::decode_layout(coding(), lesser(warps, streams())).total_bytes;
  }

  /// Follows the headers, and gives the uncompressed size if they agree and the bodies fill the
  /// chunk. It does not look into the bodies.
  template <class HeaderAt>
  WARPPACK_HOST_DEVICE codecs::matching::expansion measure(const HeaderAt& header_at,
                                                           u32 size) const {
    if (size < sizeof(header)) return {false, 0};
    const u32 chunk_bytes = header_at(0).chunk_bytes;
    if (chunk_bytes > max_chunk_bytes) return {false, 0};
    u32 at = 0;
    for (u32 left = segment_count(chunk_bytes); left > 0; --left) {
      if (size - at < sizeof(header)) return {false, 0};
      const header next = header_at(at);
      at += sizeof next;
      const u32 own_size = segment_size(chunk_bytes, segment_count(chunk_bytes) - left);
      if (next.magic != magic || next.chunk_bytes != chunk_bytes ||
          next.float_bytes != float_bytes || next.body_bytes % 16 != 0 ||
          next.body_bytes > size - at || next.body_bytes < section_at(own_size)) {
        return {false, 0};
      }
      at += next.body_bytes;
    }
    return {at == size, chunk_bytes};
  }
};

}  // namespace warppack::batch::ans_chunk
