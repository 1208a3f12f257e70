// A frame whose list has both pipelines that a warp decodes and others. The device chose among
// them, so the host cannot know which the tiles took.
#pragma once

#include "warppack/engine/cuda/coders/layouts.hpp"
#include "warppack/engine/cuda/light/frame.hpp"
#include "warppack/engine/cuda/route/route.hpp"

namespace warppack::engine::cuda {

/// Which tiles go to a warp, and what that needs.
struct warp_plan {
  tile_kinds kinds;
  light_plan light;  ///< Last, since a batch keeps only the operations that are used.
};

struct mixed_job {
  tile_plan frame;  ///< For the other tiles. The header is checked by its sum.
  warp_plan warps;
  decode_buffers buffers;
  status* outcome;  ///< Starts as success.
  arena_place arena;
};

static_assert(sizeof(mixed_job) <= most_argument_bytes);

/// The blocks that give each warp a task.
WARPPACK_HOST_DEVICE constexpr u32 warp_blocks(u64 tasks) {
  return static_cast<u32>(ceil_div<u64>(tasks, codecs::max_warps));
}

/// A route's shape has only the blocks that interpret.
constexpr launch_shape mixed_shape(launch_shape routed, u64 tasks) {
  return {routed.blocks + warp_blocks(tasks), routed.threads, routed.shared_bytes};
}

/// Whether warps also stream tiles that are neither runs nor pitched. That code takes long to
/// compile, so only one kernel has it.
WARPPACK_HOST_DEVICE constexpr bool streams_any_box(u32 word_bytes, bool is_in_batch) {
  return word_bytes == 4 && !is_in_batch;
}

/// The most that a warp's entropy decoder may take, with which four blocks fit on Hopper.
inline constexpr u32 streaming_warp_bytes = 7 << 10;

WARPPACK_HOST_DEVICE constexpr u32 mixed_warp_bytes(u32 word_bytes) {
  return greater<u32>(word_bytes == 8 ? sizeof(light_memory<u64>) : sizeof(light_memory<u32>),
                      streaming_warp_bytes);
}

}  // namespace warppack::engine::cuda
