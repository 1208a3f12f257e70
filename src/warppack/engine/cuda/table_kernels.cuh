// Shared tables need a look at the whole array, so two launches come before the encoding one.
#pragma once

#include "warppack/engine/cuda/interpreter.cuh"

namespace warppack::engine::cuda {

struct survey_kernel {
  using job_type = encode_job;
  static constexpr u32 max_threads = codecs::max_warps * simt::warp_size;
  static constexpr u32 min_blocks = 2;

  WARPPACK_DEVICE static void run(const encode_job& job) {
    const simt::block block;
    auto& state = *reinterpret_cast<tile_state*>(block.shared_memory());
    for (u64 tile = block.index(); tile < job.frame.tiling.tile_count; tile += block.grid_size()) {
      if (block.thread() == 0) job.frame.tiling.find(tile, state.box);
      block.sync();
      interpreter::survey(block, job, state);
    }
  }
};

/// Block i makes the table of operation i, if that has one.
struct make_tables_kernel {
  using job_type = encode_job;
  static constexpr u32 max_threads = codecs::max_warps * simt::warp_size;
  static constexpr u32 min_blocks = 1;

  WARPPACK_DEVICE static void run(const encode_job& job) {
    const simt::block block;
    const operation& self = job.frame.operations[block.index()];
    if (!self.has_table) return;
    with_codec(self.stage.codec, [&](auto codec) {
      if constexpr (has_shared_table<decltype(codec)>) {
        codec.make_table(block, self.stage, block.shared_memory(), job.counters + self.counters_at,
                         job.buffers.frame + self.table_at);
      }
    });
  }
};

}  // namespace warppack::engine::cuda
