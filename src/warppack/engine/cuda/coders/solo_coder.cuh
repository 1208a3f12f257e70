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

/// A block's decoder for frames whose other tiles, the raw ones too, are for `Streamed`.
template <u8 Id, class Codec, class Streamed>
struct streamed_or_solo_coder {
  using access = typename Streamed::access;
  static constexpr u32 warps = codecs::max_warps;
  static constexpr u32 encoding_blocks = 0;
  static constexpr u32 decoding_blocks = compiled_tuning.solo_decoder - (access::needs_box ? 1 : 0);

  template <class Job, class Reader>
  WARPPACK_DEVICE static bool decode(simt::block block, const Job& job, tile_state& state, u64 tile,
                                     u32 pipeline, Reader& reader) {
    const operation& root = operations_of(job)[job.frame.plans[pipeline].values_at];
    const simt::warp warp;
    if (warp.ballot(root.stage.codec == Id) == 0)
      return Streamed::decode(block, job, state, tile, pipeline, reader);
    // The router has made room for `needs::spare_scratch` if it gave it a place.
    const u32 spare_at = warp.shuffle(16U * root.scratch_at, 0);
    return Codec::decode_view(block, reader, section_of(state, 0),
                              reinterpret_cast<std::byte*>(&state + 1),
                              spare_at == 0 ? nullptr : block.shared_memory() + spare_at,
                              access::view(job.frame.tiling, tile, state.box, job.buffers.values,
                                           size_of(job.frame.type)));
  }
};

}  // namespace warppack::engine::cuda
