// Which kernel runs a frame, with how many blocks and how much memory. Host arithmetic only.
#pragma once

#include "warppack/engine/cuda/kernels/kernel_job.hpp"

namespace warppack::engine::cuda {

struct device_limits {
  u32 multiprocessors;
  u32 shared_bytes;  ///< The most that one block may have.
};

struct launch_shape {
  u32 blocks;
  u32 threads;
  u32 shared_bytes;
};

enum class kernel_class : u8 {
  interpreter,
  light_interpreter,
  ans,
  float_split_ans,
  field_planes,
  field_narrow,
  field_large
};

struct schedule {
  kernel_class kernel;
  launch_shape shape;
  u32 arena_bytes;  ///< Each block's part of the workspace; 0 if its arena is in shared memory.

  u64 workspace_bytes() const { return u64{shape.blocks} * arena_bytes; }

  /// Uses fewer blocks, but one at least, if their arenas would take more than `bytes`.
  void shrink_to(u64 bytes) {
    if (workspace_bytes() > bytes)
      shape.blocks = static_cast<u32>(greater<u64>(bytes / arena_bytes, 1));
  }
};

struct encode_schedule {
  schedule encoding;
  schedule survey;   ///< Only with shared tables or samples.
  u64 zeroed_bytes;  ///< The ticket, progress words, counters, scores and range, before the arenas.

  u64 workspace_bytes() const {
    return zeroed_bytes + greater(encoding.workspace_bytes(), survey.workspace_bytes());
  }

  void shrink_to(u64 bytes) {
    encoding.shrink_to(bytes - lesser(bytes, zeroed_bytes));
    survey.shrink_to(bytes - lesser(bytes, zeroed_bytes));
  }
};

encode_schedule schedule_encode(const frame_plan& frame, device_limits device);
/// For a block to each tile. A light frame needs that only if it is not aligned.
schedule schedule_decode(const frame_plan& frame, device_limits device);
schedule schedule_interpreted_decode(const frame_plan& frame, device_limits device);

/// Enough blocks to fill the device, for a kernel whose blocks loop over `tasks`.
u32 resident_blocks(u64 tasks, u32 threads, u32 shared_bytes, device_limits device);

/// A tile is worth copying into shared memory, but not into the workspace if it can be avoided.
arena_place place_arena(const schedule& chosen, std::byte* workspace, const frame_plan& frame,
                        const std::byte* values);

/// The policies of tile_view.cuh, fastest first.
enum class access_kind : u8 { linear, pitched, general };

access_kind fastest_access(const frame_plan& frame, const void* values, const void* frame_bytes);

}  // namespace warppack::engine::cuda
