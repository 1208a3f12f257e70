// The kernels' arguments, and the head of their shared memory.
#pragma once

#include "warppack/engine/job.hpp"
#include "warppack/engine/search.hpp"
#include "warppack/engine/tile.hpp"

namespace warppack::engine::cuda {

/// The blocks' parts of the workspace.
struct arena_place {
  std::byte* workspace;
  u64 bytes;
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
  region* regions;  ///< Null if the frame does not choose by sample.
  u64* chosen_tier;
  u32 own_tier;       ///< Each has a launch, and all but the chosen one end at once.
  u32 parking_bytes;  ///< The end of a block's arena; see parking.cuh.
};

struct decode_job {
  frame_plan frame;
  decode_buffers buffers;
  status* outcome;  ///< Starts as success.
  arena_place arena;
};

/// A batch's `listed_job` keeps them apart from the rest of its plan.
template <class Job>
WARPPACK_HOST_DEVICE const operation* operations_of(const Job& job) {
  if constexpr (requires { job.operations; }) {
    return job.operations;
  } else {
    return job.frame.operations;
  }
}

inline constexpr u32 most_argument_bytes = 4096;  ///< More would need driver 530.
static_assert(sizeof(encode_job) <= most_argument_bytes &&
              sizeof(decode_job) <= most_argument_bytes);

/// A tile that waits in the workspace for its place.
struct parked_tile {
  u64 number;
  u64 begin;
  u64 sum;
  u32 size;  ///< 0 if there is none.
  u16 pipeline;
  u16 turn;  ///< Which of two spaces it has.
};

/// What a block knows of its current tile. The coder's memory follows it.
struct alignas(16) tile_state {
  u64 sums[codecs::most_warps];
  u64 ticket;
  index_entry entry;
  parked_tile parked;
  bool directory_sound;
  u32 fixed_bytes;  ///< Of the estimates in a trial.
  format::tile_box box;
  format::tile_box next_box;  ///< The encoder prepares a tile while the one before is staged.
  stage_extent stages[max_operations];
};

}  // namespace warppack::engine::cuda
