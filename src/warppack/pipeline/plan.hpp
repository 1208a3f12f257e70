// A frame's pipelines, lowered to flat lists of operations. This is all that an engine knows of a
// frame, and it travels to a kernel as an argument.
#pragma once

#include "warppack/codecs/step.hpp"

namespace warppack {

/// The listed stages, and those of the raw pipeline.
inline constexpr u32 max_operations = format::max_stages + 2;

struct operation {
  codecs::stage stage;
  u8 port_count;
  u8 ports[format::max_ports];  ///< The operations that its ports feed, counted within the plan.
  bool has_table;
  u32 stream_at;    ///< Where its input lies in a tile's arena.
  u32 staging_at;   ///< Where the device encoder's staging lies in that arena.
  u32 table_at;     ///< Where its shared table lies in the frame.
  u32 counters_at;  ///< Its first survey counter.
};

/// One pipeline. Encoding runs its operations in order, and decoding in reverse.
struct plan {
  u8 first;
  u8 count;
  /// The root of the values' tree is operation 0, and this is the root of the validity's tree. It
  /// equals `count` in a frame without nulls.
  u8 validity_root;
};

struct frame_plan {
  format::tiling tiling;
  dtype type;
  bool checksums;
  bool nullable;

  u32 header_bytes;
  u32 index_at;  ///< The shared tables lie between the header and here.
  u64 first_tile_at;

  u32 plan_count;  ///< Plan 0 stores a tile raw.
  plan plans[format::max_pipelines + 1];
  operation operations[max_operations];

  // The most that any plan needs for one tile, in bytes.
  u32 stream_arena;
  u32 staged_arena;  ///< Streams and staging together.
  u32 tile_room;     ///< Room for the CPU encoder to write in.
  u32 encode_scratch;
  u32 decode_scratch;
  u32 counters;  ///< How many all surveys keep together.

  alignas(16) std::byte header[format::max_header_bytes];

  WARPPACK_HOST_DEVICE const operation& at(plan chosen, u32 index) const {
    return operations[chosen.first + index];
  }

  /// The stored size of a raw tile of `elements` elements, which no tile exceeds.
  WARPPACK_HOST_DEVICE u32 raw_tile_bytes(u32 elements) const {
    return format::directory_bytes(plans[0].count) + format::padded(elements * size_of(type)) +
           (nullable ? format::padded(elements) : 0);
  }
};

}  // namespace warppack
