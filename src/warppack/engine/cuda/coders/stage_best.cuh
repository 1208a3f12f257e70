// A block's way through a tile's search.
#pragma once

#include "warppack/codecs/light/group.hpp"
#include "warppack/engine/cuda/kernels/kernel_job.hpp"
#include "warppack/simt/machine.cuh"

namespace warppack::engine::cuda {

/// Whether three evenly spaced elements of a box show that no formula gives it. Trying one would
/// take several barriers.
WARPPACK_DEVICE bool defies_formulas(const encode_job& job, const format::tile_box& box) {
  if (box.joined_rank != 1) return false;
  const u32 width = size_of(job.frame.type);
  const codecs::light::elements values{
      const_cast<std::byte*>(job.buffers.values) + box.origin * width, box.elements, width};
  const u32 middle = (values.count - 1) / 2;
  const u64 bend = values.at<u64>(0) - 2 * values.at<u64>(middle) + values.at<u64>(2 * middle);
  return bend << (64 - values.bits()) != 0;
}

/// Leaves the tile staged with the pipeline that its search ends on. `run(pipeline, is_new_box)`
/// stages the state's box, returns its size or `refused`, and ends with a barrier.
template <bool MayPreview, class Run>
WARPPACK_DEVICE void stage_best(simt::block block, const encode_job& job, tile_state& state,
                                u64 tile, Run&& run) {
  const frame_plan& frame = job.frame;
  const simt::warp warp;
  search among(frame, tile, warp.shuffle(state.box.elements, 0), job.regions,
               MayPreview && frame.previews);
  if (frame.formulas != 0 && !frame.nullable && !among.is_preview() &&
      warp.ballot(defies_formulas(job, state.box)) != 0) {
    among.rule_out(frame.formulas);
  }
  bool has_middle = false;
  // Only the last attempt stays staged, so one more turn may be needed to repeat the best.
  for (bool best_is_staged = false; among.next() != 0 || !best_is_staged;) {
    const bool is_new_box = MayPreview && among.is_preview() != has_middle;
    if (is_new_box) {
      has_middle = !has_middle;
      block.sync();
      if (block.thread() == 0) {
        frame.tiling.find(tile, state.box, has_middle ? frame.preview : nullptr);
      }
      block.sync();
    }
    const bool repeats = among.next() == 0;
    const u32 size =
        warp.shuffle(run(warp.shuffle(repeats ? among.best() : among.next(), 0), is_new_box), 0);
    best_is_staged = repeats || among.record(size);
  }
  if (block.thread() == 0) state.entry.place.pipeline = among.best();
}

}  // namespace warppack::engine::cuda
