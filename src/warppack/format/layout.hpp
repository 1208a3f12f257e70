// Where things are in a frame, and its limits. docs/format.md is the specification.
#pragma once

#include "warppack/format/checksum.hpp"

namespace warppack::format {

inline constexpr u32 frame_magic = 0x464b5057;  // "WPKF"
inline constexpr u16 version = 1;

inline constexpr u32 max_header_bytes = 1024;
inline constexpr u32 max_tile_bytes = 16 << 20;
inline constexpr u32 max_pipelines = 15;  ///< Listed ones; pipeline 0, raw, is implied.
inline constexpr u32 max_stages = 48;     ///< In all listed pipelines together.
inline constexpr u32 max_settings = 3;
inline constexpr u32 max_ports = 5;

/// Every part of a frame starts at a multiple of 16 bytes, the widest load of a GPU thread.
template <class T>
WARPPACK_HOST_DEVICE constexpr T padded(T bytes) {
  return align_up<16>(bytes);
}

/// Byte offsets in the header.
namespace field {
inline constexpr u32 magic = 0;
inline constexpr u32 version = 4;
inline constexpr u32 header_bytes = 6;
inline constexpr u32 frame_bytes = 8;
inline constexpr u32 checksum = 16;
inline constexpr u32 table_bytes = 24;
inline constexpr u32 bound = 32;
inline constexpr u32 bound_kind = 40;
inline constexpr u32 type = 41;
inline constexpr u32 rank = 42;
inline constexpr u32 flags = 43;
inline constexpr u32 pipeline_count = 44;
inline constexpr u32 stage_count = 45;
inline constexpr u32 shape = 48;
}  // namespace field

inline constexpr u8 flag_checksums = 1;
inline constexpr u8 flag_nullable = 2;
inline constexpr u8 flag_mixed_checksums = 4;

/// Whether the header word at `offset` is known only once the tiles are encoded.
WARPPACK_HOST_DEVICE constexpr bool is_late_field(u32 offset) {
  return offset >= field::frame_bytes && offset < field::table_bytes;
}

inline constexpr u32 index_entry_bytes = 16;

/// Where a tile lies and what coded it. The index stores `end`; a tile begins where the one before
/// it ends.
struct tile_place {
  u64 begin;
  u64 end;
  u32 pipeline;

  WARPPACK_HOST_DEVICE u64 index_word() const { return end << 8 | pipeline; }

  /// The part of a tile's checksum that ties its bytes to this number and place.
  WARPPACK_HOST_DEVICE u64 checksum_seed(u64 tile, checksum_kind kind) const {
    return checksum_terms(0, tile, kind) + checksum_terms(2, begin, kind) +
           checksum_terms(4, index_word(), kind);
  }
};

/// The checksum position of a tile's first word, after those of `checksum_seed`.
inline constexpr u32 first_tile_position = 6;

/// A tile starts with one of these for each stage of its pipeline.
struct directory_entry {
  u32 input_bytes;    ///< The length of the stream that the stage decodes to.
  u32 section_bytes;  ///< What the stage stored, without padding.
};

WARPPACK_HOST_DEVICE constexpr u32 directory_bytes(u32 stages) { return padded(8 * stages); }

}  // namespace warppack::format
