// The kernels' arguments, and the head of their shared memory.
#pragma once

#include "warppack/engine/job.hpp"
#include "warppack/engine/search.hpp"
#include "warppack/engine/tile.hpp"

namespace warppack::engine::cuda {

/// Where each block keeps one tile's streams.
struct arena_place {
  std::byte* workspace;  ///< Null if they are in shared memory, after the codecs' scratch.
  u32 bytes;
  bool roots_in_place;  ///< Each tile's values are an aligned run of the array, and are used there.
};

struct encode_job {
  frame_plan frame;
  encode_buffers buffers;
  compress_result* result;
  arena_place arena;
  // These start as zeros.
  u64* next_ticket;
  u64* progress;  ///< A word for each tile, for the look-back.
  u64* counters;
  u32* best_scores;  ///< One for each region. Null if the frame does not choose by sample.
};

struct decode_job {
  frame_plan frame;
  decode_buffers buffers;
  status* outcome;  ///< Starts as success.
  arena_place arena;
};

static_assert(sizeof(encode_job) <= 4096 && sizeof(decode_job) <= 4096,
              "kernel arguments are limited to 4 KiB before CUDA 12.1");

/// What a block knows of its current tile. The codecs' scratch follows it.
struct alignas(16) tile_state {
  u64 sums[codecs::max_warps];
  u64 ticket;
  index_entry entry;
  bool directory_sound;
  format::tile_box box;
  format::tile_box next_box;  ///< The encoder prepares a tile while the one before is staged.
  stage_extent stages[max_operations];
};

/// How many warps a coder's blocks may have, and where they add up a tile's checksum.
template <class Coder>
struct block_terms {
  static constexpr u32 warps = codecs::max_warps;
  WARPPACK_HOST_DEVICE static u64* sums(tile_state& state) { return state.sums; }
};

}  // namespace warppack::engine::cuda
