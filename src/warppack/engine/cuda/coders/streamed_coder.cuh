// The coder for a tree that is one segment: an entropy coder, perhaps with a map as its source and
// sink. It works straight between the array and the frame, so symbols exist only in registers.
#pragma once

#include "warppack/codecs/symbols.cuh"
#include "warppack/engine/cuda/coders/coder.cuh"
#include "warppack/engine/cuda/coders/tile_copy.cuh"

namespace warppack::engine::cuda {

/// Cuts a view of the array into a symbol for each unit, and a rest that is stored. One that
/// `is_stage` has an empty section, and those as its two ports.
template <class Map>
concept symbol_map = requires(const run_view values, std::byte* rest, codecs::any_reader reader) {
  { Map::unit_bytes } -> std::convertible_to<u32>;
  { Map::is_stage } -> std::convertible_to<bool>;
  { Map::symbols_in(values.size) } -> std::same_as<u32>;
  { Map::rest_bytes(values.size) } -> std::same_as<u32>;
  { Map::source(values, rest) } -> codecs::symbol_source;
  { Map::sink(values, reader, u32{}) } -> codecs::symbol_sink;
};

/// `prepare` leaves in the scratch all that needs no staging. `encode` and `decode` are templates
/// over a source and a sink, and the latter sums what it reads.
template <class Coder>
concept symbol_coder = requires(const codecs::stage self, std::byte* memory, const run_view values,
                                codecs::any_writer writer) {
  requires symbol_map<typename Coder::plain>;
  { Coder::encode_scratch_bytes } -> std::convertible_to<u32>;
  { Coder::staging_bytes(self) } -> std::same_as<u32>;
  Coder::prepare(simt::block{}, self, Coder::plain::source(values, memory), memory, memory);
  { Coder::measure(self, u32{}, memory) } -> std::same_as<u32>;
  Coder::emit(simt::block{}, self, u32{}, memory, writer, u32{});
};

template <symbol_map Map, symbol_coder Entropy, class Access>
class streamed_coder {
  // The stages of pipeline 1.
  static constexpr u32 entropy_stage = Map::is_stage ? 1 : 0;
  static constexpr u32 rest_stage = 2;
  static constexpr u32 stages = Map::is_stage ? 3 : 1;

  static constexpr bool is_roomy = std::is_same_v<Access, general_access> || Map::unit_bytes == 8;

 public:
  using access = Access;
  static constexpr bool prepares_ahead = true;
  static constexpr u32 warps = codecs::max_warps;
  static constexpr u32 encoding_blocks = compiled_tuning.streamed_encoder;
  static constexpr u32 decoding_blocks =
      compiled_tuning.streamed_decoder - (is_roomy               ? 2
                                          : Map::unit_bytes == 4 ? 1
                                                                 : 0);

  WARPPACK_DEVICE static void prepare(simt::block block, const encode_job& job, tile_state& state,
                                      u64 tile) {
    // Only just ahead, and not for larger units: the cache must also keep each block's tile until
    // it is read a second time. The first tiles all start at once.
    if constexpr (Map::unit_bytes == 2 && !Access::needs_box) {
      if (tile >= block.grid_size()) prefetch_run(block, job, tile + block.grid_size() / 16);
    }
    const operation& entropy = entropy_of(job);
    const auto values = Access::view(job.frame.tiling, tile, state.next_box, job.buffers.values,
                                     size_of(job.frame.type));
    Entropy::prepare(block, entropy.stage, Map::source(values, nullptr),
                     job.buffers.frame + entropy.table_at, scratch_of(state));
  }

  WARPPACK_DEVICE static void stage(simt::block block, const encode_job& job, tile_state& state,
                                    u64 tile) {
    Entropy::template encode<simt::space::shared>(
        block, entropy_of(job).stage, Map::source(view_of(job, state, tile), rest_of(job, state)),
        {scratch_of(state), staging_of(state), nullptr});
  }

  WARPPACK_DEVICE static void conclude(simt::warp warp, const encode_job& job, tile_state& state,
                                       u64 tile) {
    const u32 bytes = view_of(job, state, tile).size;
    const u32 symbols = Map::symbols_in(bytes);
    const u32 rest = Map::rest_bytes(bytes);
    const u32 section = Entropy::measure(entropy_of(job).stage, symbols, staging_of(state));
    const u32 size = format::directory_bytes(stages) + section + format::padded(rest);
    const bool shrinks = size < format::directory_bytes(1) + format::padded(bytes);
    if (warp.lane() == 0) {
      state.entry.place.pipeline = shrinks ? 1 : 0;
      state.stages[0] = {bytes, shrinks ? 0 : bytes, 0};
      if (shrinks) state.stages[entropy_stage] = {symbols, section, 0};
      if (Map::is_stage) state.stages[rest_stage] = {rest, rest, 0};
    }
  }

  template <class Writer>
  WARPPACK_DEVICE static void emit(simt::block block, const encode_job& job, tile_state& state,
                                   u64 tile, u32 pipeline, Writer& writer) {
    if (pipeline == 0)
      return writer.copy(block, state.stages[0].section_at, view_of(job, state, tile));
    const stage_extent symbols = state.stages[entropy_stage];
    Entropy::emit(block, entropy_of(job).stage, symbols.input_bytes, staging_of(state), writer,
                  symbols.section_at);
    if constexpr (Map::is_stage) {
      const stage_extent rest = state.stages[rest_stage];
      writer.copy(block, rest.section_at, simt::flat_view{rest_of(job, state), rest.section_bytes});
    }
  }

  template <class Job, class Reader, class Group>
  WARPPACK_DEVICE static bool decode(Group block, const Job& job, tile_state& state, u64 tile,
                                     u32 pipeline, Reader& reader) {
    const auto values = view_of(job, state, tile);
    if (pipeline == 0) return restore_raw(block, state, reader, values);

    const simt::warp warp;
    const codecs::section_place section{format::directory_bytes(stages),
                                        warp.shuffle(state.stages[entropy_stage].section_bytes, 0)};
    const operation& entropy = entropy_of(job);
    const auto decode_into = [&](auto sink) {
      return Entropy::decode(block, entropy.stage, reader, section,
                             job.buffers.frame + entropy.table_at, scratch_of(state),
                             simt::warp_count(block), sink);
    };
    if constexpr (Map::is_stage) {
      const u32 symbols = Map::symbols_in(values.size);
      const u32 rest_bytes = Map::rest_bytes(values.size);
      const stage_extent rest = state.stages[rest_stage];
      const bool agrees = state.stages[0].section_bytes == 0 &&
                          state.stages[entropy_stage].input_bytes == symbols &&
                          rest.input_bytes == rest_bytes && rest.section_bytes == rest_bytes;
      if (warp.ballot(agrees) == 0) return false;
      const u32 rest_at = section.offset + format::padded(section.size);
      reader.cover(block, rest_at + rest_bytes, rest_at + format::padded(rest_bytes));
      return decode_into(Map::sink(values, reader, rest_at));
    } else {
      return decode_into(Map::sink(values, reader, 0));
    }
  }

 private:
  template <class Job>
  WARPPACK_DEVICE static const operation& entropy_of(const Job& job) {
    return operations_of(job)[1 + entropy_stage];
  }

  template <class Job>
  WARPPACK_DEVICE static auto view_of(const Job& job, const tile_state& state, u64 tile) {
    return Access::view(job.frame.tiling, tile, state.box, job.buffers.values,
                        size_of(job.frame.type));
  }

  // An encoder's shared memory has these three in turn.

  WARPPACK_DEVICE static std::byte* scratch_of(tile_state& state) {
    return reinterpret_cast<std::byte*>(&state + 1);
  }

  WARPPACK_DEVICE static std::byte* staging_of(tile_state& state) {
    return scratch_of(state) + Entropy::encode_scratch_bytes;
  }

  WARPPACK_DEVICE static std::byte* rest_of(const encode_job& job, tile_state& state) {
    return staging_of(state) + Entropy::staging_bytes(entropy_of(job).stage);
  }
};

}  // namespace warppack::engine::cuda
