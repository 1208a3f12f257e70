// The launches before the encoding one: a survey of all tiles and then the shared tables, or a
// survey of each region's sample.
#pragma once

#include "warppack/engine/cuda/coders/segment_coder.cuh"

namespace warppack::engine::cuda {

/// A task is one pipeline on one tile or sample, so that even a short array is done side by side.
struct survey_kernel {
  using job_type = encode_job;
  static constexpr u32 max_threads = codecs::max_warps * simt::warp_size;
  static constexpr u32 min_blocks = interpreter::encoding_blocks;

  WARPPACK_DEVICE static void run(const encode_job& job) {
    const simt::block block;
    auto& state = *reinterpret_cast<tile_state*>(block.shared_memory());
    const frame_plan& frame = job.frame;
    const bool samples = job.best_scores != nullptr;
    const u64 boxes = samples ? region_count(frame) : frame.tiling.tile_count;
    for (u64 task = block.index(); task < boxes * (frame.plan_count - 1);
         task += block.grid_size()) {
      const u64 box = task % boxes;
      const u32 pipeline = frame.plan_count - 1 - static_cast<u32>(task / boxes);  // Dearest first.
      if (block.thread() == 0) {
        samples ? find_sample(frame, box, state.box) : frame.tiling.find(box, state.box);
      }
      block.sync();
      const u32 size = interpreter::survey(block, job, state, pipeline);
      if (samples && block.thread() == 0) {
        simt::atomic_max(job.best_scores + box, score(frame, state.box.elements, pipeline, size));
      }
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
    every_codec::with_codec(self.stage.codec, [&](auto codec) {
      if constexpr (codecs::has_shared_table<decltype(codec)>) {
        codec.make_table(block, self.stage, job.counters + self.counters_at,
                         job.buffers.frame + self.table_at);
      }
    });
  }
};

}  // namespace warppack::engine::cuda
