// The coder for a tree that is one segment: a chain and then an entropy coder, straight between
// runs of the array and the frame.
#pragma once

#include "warppack/engine/cuda/coders/chain_ends.cuh"
#include "warppack/engine/cuda/coders/streamed_coder.cuh"

namespace warppack::engine::cuda {

template <class Codecs, symbol_coder Entropy, class T>
class chained_coder {
  using chain_type = array_chain<T>;

 public:
  using access = linear_access;
  static constexpr bool prepares_ahead = true;
  static constexpr u32 warps = codecs::max_warps;
  static constexpr u32 encoding_blocks = compiled_tuning.chained_encoder.of(sizeof(T));
  static constexpr u32 decoding_blocks = compiled_tuning.chained_decoder.of(sizeof(T));

  WARPPACK_DEVICE static void prepare(simt::block block, const encode_job& job, tile_state& state,
                                      u64 tile) {
    const auto source = source_of(block, job, state, tile);
    const operation& entropy = entropy_of(source.chain);
    Entropy::prepare(block, entropy.stage, source, job.buffers.frame + entropy.table_at,
                     scratch_of(state, entropy));
  }

  WARPPACK_DEVICE static void stage(simt::block block, const encode_job& job, tile_state& state,
                                    u64 tile) {
    const auto source = source_of(block, job, state, tile);
    const operation& entropy = entropy_of(source.chain);
    Entropy::template encode<simt::space::shared>(
        block, entropy.stage, source,
        {scratch_of(state, entropy), staging_of(state, entropy), nullptr});
  }

  WARPPACK_DEVICE static void conclude(simt::warp warp, const encode_job& job, tile_state& state,
                                       u64 tile) {
    const chain_type chain = chain_of(job, tile);
    const u32 bytes = chain.count * u32{sizeof(T)};
    const operation& entropy = entropy_of(chain);
    const u32 coded = Entropy::measure(entropy.stage, bytes, staging_of(state, entropy));
    u32 section = warp.lane() == chain.length ? coded : 0;
    if (warp.lane() < chain.length) {
      const auto link = chain.link(warp.lane(), nullptr, 0);
      with_group_encoder<Codecs>(link.stage->codec,
                                 [&](auto codec) { section = codec.section_bytes(link); });
    }
    const u32 size = format::directory_bytes(chain.length + 1) + warp.sum(format::padded(section));
    const bool shrinks = size < job.frame.raw_tile_bytes(chain.count);
    if (warp.lane() <= chain.length)
      state.stages[warp.lane()] = {bytes, shrinks ? section : bytes, 0};
    if (warp.lane() == 0) state.entry.place.pipeline = shrinks ? 1 : 0;
    warp.sync();
  }

  template <class Writer>
  WARPPACK_DEVICE static void emit(simt::block block, const encode_job& job, tile_state& state,
                                   u64 tile, u32 pipeline, Writer& writer) {
    if (pipeline == 0) return writer.copy(block, state.stages[0].section_at, view_of(job, tile));
    const chain_type chain = chain_of(job, tile);
    const stage_extent symbols = state.stages[chain.length];
    Entropy::emit(block, entropy_of(chain).stage, symbols.input_bytes,
                  staging_of(state, entropy_of(chain)), writer, symbols.section_at);
    WARPPACK_NO_UNROLL
    for (u32 i = 0; i < chain.length; ++i) {
      writer.copy(
          block, state.stages[i].section_at,
          simt::flat_view{staging_of(state, chain.stages[i]), state.stages[i].section_bytes});
    }
  }

  template <class Job, class Reader>
  WARPPACK_DEVICE static bool decode(simt::block block, const Job& job, tile_state& state, u64 tile,
                                     u32 pipeline, Reader& reader) {
    if (pipeline == 0) return restore_raw(block, state, reader, view_of(job, tile));
    const chain_type chain = chain_of(job, tile);
    if (!sizes_agree(chain, state)) return false;
    const codecs::section_place section = section_of(state, chain.length);
    reader.cover(block, format::directory_bytes(chain.length + 1), section.offset);

    const operation& entropy = entropy_of(chain);
    chain_sink<Codecs, T> sink{
        chain, reader.tile, state.stages,
        scratch_of(state, chain.stages[0]) + simt::warp_index(block) * chain_type::group_bytes};
    return Entropy::decode(block, entropy.stage, reader, section,
                           job.buffers.frame + entropy.table_at, scratch_of(state, entropy),
                           simt::warp_count(block), sink) &&
           sink.is_sound;
  }

 private:
  template <class Job>
  WARPPACK_DEVICE static run_view view_of(const Job& job, u64 tile) {
    return access::view(job.frame.tiling, tile, {}, job.buffers.values, sizeof(T));
  }

  template <class Job>
  WARPPACK_DEVICE static chain_type chain_of(const Job& job, u64 tile) {
    const run_view values = view_of(job, tile);
    simt::assume_global(values.data);
    return {operations_of(job) + 1, job.frame.plans[1].count - 1U,
            codecs::field::words_at<T>(values.data), values.size / u32{sizeof(T)}};
  }

  WARPPACK_DEVICE static const operation& entropy_of(const chain_type& chain) {
    return chain.stages[chain.length];
  }

  WARPPACK_DEVICE static std::byte* scratch_of(tile_state& state, const operation& step) {
    return reinterpret_cast<std::byte*>(&state) + 16U * step.scratch_at;
  }

  WARPPACK_DEVICE static std::byte* staging_of(tile_state& state, const operation& step) {
    return reinterpret_cast<std::byte*>(&state) + static_cast<u32>(step.staging.offset());
  }

  WARPPACK_DEVICE static chain_source<Codecs, T> source_of(simt::block block, const encode_job& job,
                                                           tile_state& state, u64 tile) {
    const chain_type chain = chain_of(job, tile);
    return {chain, reinterpret_cast<std::byte*>(&state),
            scratch_of(state, chain.stages[0]) + simt::warp_index(block) * chain_type::row_bytes};
  }

  WARPPACK_DEVICE static bool sizes_agree(const chain_type& chain, const tile_state& state) {
    const simt::warp warp;
    const u32 index = lesser(warp.lane(), chain.length - 1);
    const auto link = chain.link(index, nullptr, state.stages[index].section_bytes);
    bool agrees = false;
    with_group_decoder<Codecs>(link.stage->codec, [&](auto codec) { agrees = codec.fits(link); });
    return warp.ballot(!agrees ||
                       state.stages[index + 1].input_bytes != state.stages[0].input_bytes) == 0;
  }
};

}  // namespace warppack::engine::cuda
