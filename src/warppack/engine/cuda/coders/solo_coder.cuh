// The decoder for a tree of one stage that works between the frame and the array, and needs no
// memory for its stream.
#pragma once

#include "warppack/engine/cuda/coders/coder.cuh"

namespace warppack::engine::cuda {

/// `Codec::decode_view` sums what it reads. It never gets a raw tile.
template <class Codec, class Access>
struct solo_coder {
  using access = Access;
  static constexpr u32 warps = 1;
  static constexpr u32 encoding_blocks = 0;
  static constexpr u32 decoding_blocks = 0;

  template <class Job, class Reader, class Group>
  WARPPACK_DEVICE static bool decode(Group group, const Job& job, tile_state& state, u64 tile,
                                     u32 pipeline, Reader& reader) {
    return Codec::decode_view(group, operations_of(job)[job.frame.plans[pipeline].values_at].stage,
                              reader, section_of(state, 0),
                              reinterpret_cast<std::byte*>(&state + 1),
                              Access::view(job.frame.tiling, tile, state.box, job.buffers.values,
                                           size_of(job.frame.type)));
  }
};

}  // namespace warppack::engine::cuda
