// Making a frame's shared tables: a survey of all tiles, and then a launch for the tables.
#pragma once

#include "warppack/engine/cuda/coders/segment_coder.cuh"

namespace warppack::engine::cuda {

/// A task is one pipeline on one tile, so that even a short array is done side by side.
WARPPACK_DEVICE void survey_tiles(simt::block block, const encode_job& job, tile_state& state) {
  const u64 tiles = job.frame.tiling.tile_count;
  for (u64 task = block.index(); task < tiles * (job.frame.plan_count - 1);
       task += block.grid_size()) {
    if (block.thread() == 0) job.frame.tiling.find(task % tiles, state.box);
    block.sync();
    interpreter::survey(block, job, state, 1 + static_cast<u32>(task / tiles));
    block.sync();
  }
}

/// Block i makes the table of operation i, if that has one.
struct make_tables_kernel {
  using job_type = encode_job;
  static constexpr u32 max_threads = codecs::max_warps * simt::warp_size;
  static constexpr u32 min_blocks = 1;

  WARPPACK_DEVICE static void run(const encode_job& job) {
    const simt::block block;
    const operation& self = job.frame.operations[block.index()];
    if (!self.has_table) return;
    every_codec::with_codec(self.stage.codec, [&](auto codec) {
      if constexpr (codecs::has_shared_table<decltype(codec)>) {
        codec.make_table(block, self.stage, job.counters + self.counters_at,
                         job.buffers.frame + self.table_at);
      }
    });
  }
};

}  // namespace warppack::engine::cuda
