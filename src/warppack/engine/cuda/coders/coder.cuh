// What the kernels need of a coder, which is one way to code a tile with a block.
#pragma once

#include <concepts>

#include "warppack/codecs/store/device.cuh"
#include "warppack/engine/cuda/coders/layouts.hpp"
#include "warppack/engine/cuda/coders/tile_view.cuh"
#include "warppack/engine/cuda/route/tuning.hpp"

namespace warppack::engine::cuda {

template <class Coder>
concept has_launch_bounds = requires {
  typename Coder::access;
  { Coder::warps } -> std::convertible_to<u32>;
  { Coder::encoding_blocks } -> std::convertible_to<u32>;
  { Coder::decoding_blocks } -> std::convertible_to<u32>;
};

/// By the end of `conclude`, thread 0 has put the staged tile's pipeline and extents in the state.
/// `emit` then writes its sections. One that `prepares_ahead` also has `prepare`, for whatever
/// needs no staging memory.
template <class Coder>
concept tile_encoder = has_launch_bounds<Coder> &&
                       requires(const encode_job job, tile_state state, u64 tile,
                                format::tile_writer<Coder::access::frame_alignment> writer) {
                         { Coder::prepares_ahead } -> std::convertible_to<bool>;
                         Coder::conclude(simt::warp{}, job, state, tile);
                         Coder::emit(simt::block{}, job, state, tile, u32{}, writer);
                       };

/// `decode` adds all of the tile after its directory to the reader's checksum, unless it returns
/// false, in any thread, for what is malformed. Its job may also be a batch's `listed_job`.
template <class Coder>
concept tile_decoder = has_launch_bounds<Coder> &&
                       requires(const decode_job job, tile_state state,
                                format::tile_reader<Coder::access::frame_alignment> reader) {
                         {
                           Coder::decode(simt::block{}, job, state, u64{}, u32{}, reader)
                         } -> std::same_as<bool>;
                       };

/// Every lane gets it in a way that tells the compiler that they agree.
WARPPACK_DEVICE codecs::section_place section_of(const tile_state& state, u32 stage) {
  const simt::warp warp;
  return {warp.shuffle(state.stages[stage].section_at, 0),
          warp.shuffle(state.stages[stage].section_bytes, 0)};
}

/// Decodes a tile of pipeline 0, in a frame without nulls.
template <class Reader, class View, class Group>
WARPPACK_DEVICE bool restore_raw(Group block, const tile_state& state, Reader& reader,
                                 const View& values) {
  if (state.stages[0].section_bytes != values.size) return false;
  codecs::store::restore(block, reader, state.stages[0].section_at, values);
  return true;
}

}  // namespace warppack::engine::cuda
