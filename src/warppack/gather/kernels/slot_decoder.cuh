// Having one of the engine's coders decode a tile to a dense place instead of into its array.
#pragma once

#include "warppack/engine/cuda/coders/segment_coder.cuh"
#include "warppack/engine/cuda/kernels/decode_kernel.cuh"
#include "warppack/gather/geometry/window_set.hpp"

namespace warppack::windowing {

using engine::cuda::decode_job;
using engine::cuda::tile_state;

using engine::cuda::interpreter;

WARPPACK_DEVICE engine::index_entry entry_of(const decode_job& job, u32 tile) {
  return engine::read_index_entry(job.frame, job.buffers.frame, job.buffers.frame_bytes, tile);
}

/// For one thread, once the state has the tile's box.
WARPPACK_DEVICE void open_entry(const decode_job& job, tile_state& state,
                                const engine::index_entry& entry) {
  const frame_plan& frame = job.frame;
  state.entry = entry;
  state.directory_sound =
      entry.sound && engine::read_directory(frame, frame.plans[entry.place.pipeline],
                                            job.buffers.frame + entry.place.begin, entry.size(),
                                            state.box.elements, state.stages);
}

/// Decodes to where the state's box says, and leaves zeros there if the tile fails. A barrier must
/// have followed `open_entry`. The block can then read the values, and all of it gets one answer.
template <class Coder>
WARPPACK_DEVICE fault decode_to_slot(simt::block block, const decode_job& job, tile_state& state,
                                     u32 tile) {
  const fault cause = engine::cuda::decode_kernel<Coder>::decode_tile(block, job, state, tile);
  if (cause == fault::none) return cause;
  using engine::cuda::box_view;
  clear(block, box_view(job.buffers.values, state.box, size_of(job.frame.type)));
  if (job.frame.nullable) clear(block, box_view(job.buffers.validity, state.box, 1));
  block.sync();
  return cause;
}

}  // namespace warppack::windowing
