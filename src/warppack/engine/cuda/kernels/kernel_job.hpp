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
  u32* best_scores;  ///< One for each region. Null if the frame does not choose by sample.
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

static_assert(sizeof(encode_job) <= 4096 && sizeof(decode_job) <= 4096,
              "larger kernel arguments need driver 530");

/// What a block knows of its current tile. The coder's memory follows it.
struct alignas(16) tile_state {
  u64 sums[codecs::most_warps];
  u64 ticket;
  index_entry entry;
  bool directory_sound;
  format::tile_box box;
  format::tile_box next_box;  ///< The encoder prepares a tile while the one before is staged.
  stage_extent stages[max_operations];
};

}  // namespace warppack::engine::cuda
