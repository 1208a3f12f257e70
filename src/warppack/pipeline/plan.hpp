// A frame's pipelines, lowered to flat lists of operations. This is all that an engine knows of a
// frame, and it travels to a kernel as an argument.
#pragma once

#include "warppack/codecs/step.hpp"
#include "warppack/format/bound_table.hpp"

namespace warppack {

/// The listed stages, and those of the raw pipeline.
inline constexpr u32 max_operations = format::max_stages + 2;

/// How a tile's streams lie in its arena.
enum class arena_layout : u8 {
  apart,
  overlaid,  ///< For the device encoder: with staging, and with ports over inputs where they may
             ///< be.
};

struct operation {
  codecs::stage stage;
  u8 port_count;
  u8 ports[format::max_ports];  ///< How many operations later each port's comes.
  bool has_table;
  bool in_place;
  u16 table_at;      ///< Where the shared table that it reads lies in the frame, or 0.
  u16 counters_at;   ///< Its first survey counter.
  u32 stream_at[2];  ///< Where its input lies in each layout of the arena.
  u32 staging_at;

  WARPPACK_HOST_DEVICE u32 input_at(arena_layout layout) const {
    return stream_at[static_cast<u32>(layout)];
  }
};

/// One pipeline: the values' tree and, in a frame with nulls, then the validity's. Encoding runs
/// its operations in order, and decoding in reverse.
struct plan {
  u8 count;
  u8 validity_root;  ///< Equals `count` in a frame without nulls.
  u8 values_at;      ///< Where each tree starts among the frame's operations.
  u8 validity_at;

  WARPPACK_HOST_DEVICE u32 operation_of(u32 index) const {
    return index < validity_root ? values_at + index : validity_at + index - validity_root;
  }
};

struct frame_plan {
  format::tiling tiling;
  format::checksum_kind tile_checksum;
  dtype type;
  bool checksums;
  bool nullable;
  bool has_light_codec;
  u8 region_shift;  ///< For encoders, which choose by sample unless it is 0; see engine/search.hpp.
  bool previews;    ///< For encoders too: they choose by a tile's middle, of the extents below.
  bool has_bound;
  bool finds_range;  ///< For encoders, which complete `wanted_bound` into the first shared table.
  format::bound_table wanted_bound;
  u32 preview[max_rank];

  u32 header_bytes;
  u32 index_at;  ///< The shared tables lie between the header and here.
  u64 first_tile_at;
  u32 largest_tile_bytes;

  u32 plan_count;  ///< Plan 0 stores a tile raw.
  plan plans[format::max_pipelines + 1];
  operation operations[max_operations];

  // The most that any plan needs for one tile, in bytes.
  u32 stream_arena;  ///< With streams apart.
  u32 staged_arena;  ///< Overlaid.
  u32 tile_room;     ///< Room for the CPU encoder to write in.
  u32 encode_scratch;
  u32 decode_scratch;
  u32 counters;  ///< How many all surveys keep together.

  alignas(16) std::byte header[format::max_header_bytes];

  WARPPACK_HOST_DEVICE const operation& at(plan chosen, u32 index) const {
    return operations[chosen.operation_of(index)];
  }

  /// The stored size of a raw tile of `elements` elements, which no tile exceeds.
  WARPPACK_HOST_DEVICE u32 raw_tile_bytes(u32 elements) const {
    return format::directory_bytes(plans[0].count) + format::padded(elements * size_of(type)) +
           (nullable ? format::padded(elements) : 0);
  }
};

}  // namespace warppack
