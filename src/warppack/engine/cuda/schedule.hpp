// Which kernel runs a frame, with how many blocks and how much memory. Host arithmetic only.
#pragma once

#include "warppack/engine/cuda/kernel_job.hpp"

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

enum class kernel_class : u8 { interpreter, ans, float_split_ans };

struct schedule {
  kernel_class kernel;
  launch_shape shape;
  u32 arena_bytes;  ///< Each block's part of the workspace; 0 if its arena is in shared memory.

  u64 workspace_bytes() const { return u64{shape.blocks} * arena_bytes; }
};

struct encode_schedule {
  schedule encoding;
  schedule survey;   ///< Only with shared tables.
  u64 zeroed_bytes;  ///< The ticket, progress words and counters, which come before the arenas.

  u64 workspace_bytes() const {
    return zeroed_bytes + greater(encoding.workspace_bytes(), survey.workspace_bytes());
  }
};

encode_schedule schedule_encode(const frame_plan& frame, device_limits device);
schedule schedule_decode(const frame_plan& frame, device_limits device);

/// The policies of tile_view.cuh, fastest first.
enum class access_kind : u8 { linear, pitched, general };

access_kind fastest_access(const frame_plan& frame, const void* values, const void* frame_bytes);

}  // namespace warppack::engine::cuda
