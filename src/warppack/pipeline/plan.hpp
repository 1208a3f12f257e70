// A frame's pipelines, lowered to flat lists of operations. This is all that an engine knows of a
// frame, and it travels to a kernel as an argument.
#pragma once

#include "warppack/codecs/step.hpp"
#include "warppack/format/bound_table.hpp"
#include "warppack/pipeline/sampling.hpp"

namespace warppack {

/// The listed stages, and those of the raw pipeline.
inline constexpr u32 max_operations = format::max_stages + 2;

/// The memories that a tile's streams may lie in. A CPU has only the first.
enum class memory : u8 {
  arena,      ///< On a GPU, the block's part of the workspace.
  shared,     ///< The block's shared memory.
  array,      ///< The caller's array.
  frame,      ///< The stored tile.
  registers,  ///< None: the stream is inside a chain.
};

class place {
 public:
  place() = default;
  /// `offset` is a multiple of 16, and below 2^33.
  WARPPACK_HOST_DEVICE explicit place(memory in, u64 offset = 0)
      : word_(static_cast<u32>(offset / 2) | static_cast<u32>(in)) {}

  WARPPACK_HOST_DEVICE memory in() const { return static_cast<memory>(word_ % 8); }
  WARPPACK_HOST_DEVICE u64 offset() const { return u64{word_ / 8} * 16; }

 private:
  u32 word_;
};

/// The most stages that a warp takes a group through at once.
inline constexpr u32 max_chain = 15;

/// Lowering places inputs for a CPU. The CUDA engine's router places all anew, in its own copy.
struct operation {
  codecs::stage stage;
  u8 port_count : 3;
  u8 has_table : 1;
  u8 chain : 4;                 ///< How many stages the chain has that starts here, or 0.
  u8 ports[format::max_ports];  ///< How many operations later each port's comes.
  u16 table_at;                 ///< Where the shared table that it reads lies in the frame, or 0.
  u16 counters_at;              ///< Its first survey counter.
  u16 scratch_at;               ///< In shared memory, in units of 16 bytes.
  place input;
  place staging;
  place temporary;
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

/// All that coding a frame's tiles takes.
struct tile_plan {
  format::tiling tiling;
  format::checksum_kind tile_checksum;
  dtype type;
  bool checksums;
  bool nullable;
  bool previews;  ///< For encoders: each tile chooses by its middle, of the extents below.
  bool has_bound;
  bool finds_range;    ///< For encoders, which complete `wanted_bound` into the first shared table.
  bool is_difference;  ///< It has no pipelines, and only engine/difference codes it.
  format::bound_table wanted_bound;
  u32 preview[max_rank];
  sampling_terms sampling;

  u32 header_bytes;
  u32 index_at;  ///< The shared tables lie between the header and here.
  u64 first_tile_at;
  u32 largest_tile_bytes;
  /// How far a tile may grow before it is stored raw. Only the benchmark, which times stages that
  /// shrink nothing alone, has any but 0.
  u32 allowed_growth;

  u32 plan_count;  ///< Plan 0 stores a tile raw.
  u32 operation_count;
  plan plans[format::max_pipelines + 1];

  pipeline_set formulas;  ///< Those whose root `is_formula`.
  u32 counters;           ///< How many all surveys keep together.

  // The most that a CPU needs for one tile, in bytes.
  u32 stream_arena;
  u32 tile_room;  ///< For the encoder to write in.

  // The router sets these.
  pipeline_set keeps_roots;  ///< Those that leave a loaded tile as it was.
  bool has_short_offsets;    ///< `box_offsets` can address every tile.

  operation operations[max_operations];  ///< Last, since a batch keeps only those that are used.

  WARPPACK_HOST_DEVICE const operation& at(plan chosen, u32 index) const {
    return operations[chosen.operation_of(index)];
  }

  /// The stored size of a raw tile of `elements` elements, which no tile exceeds.
  WARPPACK_HOST_DEVICE u32 raw_tile_bytes(u32 elements) const {
    return format::directory_bytes(plans[0].count) + format::padded(elements * size_of(type)) +
           (nullable ? format::padded(elements) : 0);
  }
};

struct frame_plan : tile_plan {
  alignas(16) std::byte header[format::max_header_bytes];
};

}  // namespace warppack
