// The launches before the encoding one: a survey of all tiles and then the shared tables, or a
// survey of each region's sample.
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
    const bool samples = job.regions != nullptr;
    const u64 tasks = samples ? region_count(job.frame) : job.frame.tiling.tile_count;
    for (u64 task = block.index(); task < tasks; task += block.grid_size()) {
      if (block.thread() == 0) {
        samples ? find_sample(job.frame, task, state.box) : job.frame.tiling.find(task, state.box);
      }
      block.sync();
      const advice advised = interpreter::survey(block, job, state);
      if (samples && block.thread() == 0) job.regions[task] = advised;
      block.sync();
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
    all_codecs::with_codec(self.stage.codec, [&](auto codec) {
      if constexpr (has_shared_table<decltype(codec)>) {
        codec.make_table(block, self.stage, block.shared_memory(), job.counters + self.counters_at,
                         job.buffers.frame + self.table_at);
      }
    });
  }
};

}  // namespace warppack::engine::cuda
