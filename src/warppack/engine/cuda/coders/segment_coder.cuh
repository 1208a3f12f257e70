// The coder that runs a plan segment by segment, with a barrier after each. With every codec it is
// the interpreter; with those of a hot tree, the compiler lays the same segments end to end.
#pragma once

#include "warppack/engine/cuda/coders/nulls.cuh"
#include "warppack/engine/cuda/coders/repertoire.cuh"
#include "warppack/engine/cuda/coders/stage_best.cuh"
#include "warppack/engine/cuda/coders/tile_copy.cuh"

namespace warppack::engine::cuda {

/// The interpreter's way into a segment. A call costs ptxas its uniform registers, but with all
/// segments inline it spills in their loops, which costs more.
template <class Segment, bool Decodes>
WARPPACK_DEVICE_COLD bool call_segment(tile_state* state, u32 index) {
  const auto tile = open_tile<home::any, known::nothing>::kept_in(state);
  if constexpr (Decodes) {
    return Segment::decode({}, tile, index);
  } else {
    return Segment::encode({}, tile, index);
  }
}

template <class Segment>
concept is_surveyed = codecs::has_shared_table<typename Segment::codec>;

template <class Segment>
concept is_estimated = codecs::estimates<typename Segment::codec>;

template <class Segment>
concept leaves_warps_idle = Segment::codec::leaves_warps_idle;

/// Its encoder starts by copying the tile to shared memory, with all of it in flight at once.
template <class Repertoire>
concept copies_roots = Repertoire::copies_roots;

/// Why a plan is run.
enum class purpose : u8 { encoding, survey, trial };

template <class Repertoire>
class segment_coder {
  using tile_type = open_tile<Repertoire::streams, Repertoire::places>;
  static constexpr bool takes_nulls = Repertoire::places == known::nothing;
  static constexpr bool makes_calls = takes_nulls && Repertoire::streams == home::any;
  static constexpr bool previews = makes_calls || Repertoire::streams == home::workspace;
  static constexpr bool has_one_pipeline = tile_type::is_fixed && !previews;

 public:
  using access = general_access;
  static constexpr bool prepares_ahead = false;
  /// That encoder has no registers to spare, and gains nothing by it.
  static constexpr bool parks = !copies_roots<Repertoire>;
  static constexpr bool has_idle_warps = has_one_pipeline;
  static constexpr u32 warps = Repertoire::warps;
  static constexpr u32 encoding_blocks = Repertoire::encoding_blocks;
  static constexpr u32 decoding_blocks = Repertoire::decoding_blocks;

  /// Stages the tile with the pipeline that its search ends on.
  WARPPACK_DEVICE static void stage(simt::block block, const encode_job& job, tile_state& state,
                                    u64 tile) {
    if (job.next_ticket != nullptr)
      prefetch_tile(block, job, state.box, tile, copies_roots<Repertoire>);
    bool is_loaded = false;
    const auto attempt = [&](u32 pipeline, bool is_new_box) __attribute__((always_inline)) {
      const u32 size =
          run<purpose::encoding>(block, job, state, pipeline, is_loaded && !is_new_box);
      is_loaded = (job.frame.keeps_roots >> pipeline & 1) != 0;
      return size;
    };
    stage_best<previews>(block, job, state, tile, attempt);
  }

  /// Stages it with the only one. All warps call `when_idle` beside its entropy coder's streams.
  template <class Idle>
    requires has_one_pipeline
  WARPPACK_DEVICE static void stage(simt::block block, const encode_job& job, tile_state& state,
                                    u64 /*tile*/, Idle when_idle) {
    const u32 size = run<purpose::encoding>(block, job, state, 1, false, when_idle);
    if (block.thread() != 0) return;
    const bool shrinks = size < job.frame.raw_tile_bytes(state.box.elements);
    state.entry.place.pipeline = shrinks ? 1 : 0;
    if (!shrinks) state.stages[0].section_bytes = state.stages[0].input_bytes;
  }

  WARPPACK_DEVICE static void conclude(simt::warp, const encode_job&, tile_state&, u64 /*tile*/) {}

  WARPPACK_DEVICE static void emit(simt::block block, const encode_job& job, tile_state& state,
                                   u64 /*tile*/, u32 pipeline, codecs::any_writer& writer) {
    if (is_raw(job, pipeline))
      return writer.copy(block, state.stages[0].section_at, values_of(job, state));
    const auto tile = tile_type::of(job, state, pipeline);
    Repertoire::for_each_stage(tile, [&]<class Codec>(Codec, u32 index) {
      emit_stage<Codec>(block, tile, index, writer);
    });
  }

  /// Adds the state's box to the counters of each stage that has a shared table.
  WARPPACK_DEVICE static void survey(simt::block block, const encode_job& job, tile_state& state,
                                     u32 pipeline) {
    run<purpose::survey>(block, job, state, pipeline, false);
  }

  /// Returns to thread 0 the size that a tile would have, going by the state's box.
  WARPPACK_DEVICE static u32 run_trial(simt::block block, const encode_job& job, tile_state& state,
                                       trial own) {
    if (block.thread() == 0) state.fixed_bytes = 0;
    const u32 size = run<purpose::trial>(block, job, state, own.pipeline(job.frame), false);
    return own.tile_bytes(job.frame, state.box.elements, size, state.fixed_bytes, state.stages);
  }

  template <class Job>
  WARPPACK_DEVICE static bool decode(simt::block block, const Job& job, tile_state& state,
                                     u64 /*tile*/, u32 pipeline, codecs::any_reader& reader) {
    if (is_raw(job, pipeline)) return restore_raw(block, state, reader, values_of(job, state));
    const auto tile = tile_type::of(job, state, pipeline, reader.tile);
    if constexpr (makes_calls) tile.keep(block);
    sum_sections(block, tile, reader);
    if (!has_whole_stored_streams(tile)) return false;
    if constexpr (makes_calls) block.sync();
    const bool sound =
        Repertoire::template for_each_segment<true>(tile, [&]<class Segment>(Segment, u32 index) {
          if constexpr (makes_calls) {
            return block.all(call_segment<Segment, true>(&state, index));
          } else {
            return block.all(Segment::decode(block, tile, index));
          }
        });
    if (!sound || tile.is_in_array(0)) return sound;

    const tile_plan& frame = job.frame;
    if (has_nulls(job)) {
      std::byte* const validity = tile.input(tile.chosen.validity_root);
      zero_nulls(block, {tile.input(0), state.box.elements, size_of(frame.type)}, validity);
      block.sync();
      store_tile(block, frame, validity, {job.buffers.validity, state.box, 1});
    }
    store_tile(block, frame, tile.input(0), values_of(job, state));
    return true;
  }

 private:
  template <class Job>
  WARPPACK_DEVICE static bool has_nulls(const Job& job) {
    return takes_nulls && job.frame.nullable;
  }

  template <class Job>
  WARPPACK_DEVICE static bool is_raw(const Job& job, u32 pipeline) {
    return pipeline == 0 && !has_nulls(job);
  }

  template <class Job>
  WARPPACK_DEVICE static box_view values_of(const Job& job, const tile_state& state) {
    return {job.buffers.values, state.box, size_of(job.frame.type)};
  }

  /// One wait brings the whole tile into the cache, and no codec has a sum to carry. The first warp
  /// is spared, since the others will wait for it to read a table.
  WARPPACK_DEVICE static void sum_sections(simt::block block, const tile_type& tile,
                                           codecs::any_reader& reader) {
    struct later_warps {
      WARPPACK_DEVICE static u32 thread() { return simt::block{}.thread() - simt::warp_size; }
      WARPPACK_DEVICE static u32 size() { return simt::block{}.size() - simt::warp_size; }
    };
    if (!reader.checksum.enabled || simt::warp_index(block) == 0) return;
    const codecs::section_place last = section_of(tile.state, tile.chosen.count - 1U);
    const u32 begin = format::directory_bytes(tile.chosen.count);
    const simt::basic_flat_view<simt::alignment::unknown> sections{
        const_cast<std::byte*>(reader.tile) + begin,
        last.offset + format::padded(last.size) - begin};
    simt::for_each_words<4, 2>(later_warps{}, sections, [&](u32 at, const simt::words<4>& words) {
      reader.checksum.add(begin + at, words);
    });
  }

  /// Those that are read where they lie have no segment to check them.
  WARPPACK_DEVICE static bool has_whole_stored_streams(const tile_type& tile) {
    const simt::warp warp;
    bool is_cut = false;
    WARPPACK_NO_UNROLL
    for (u32 index = warp.lane(); index < tile.chosen.count; index += simt::warp_size) {
      const stage_extent extent = tile.state.stages[index];
      is_cut |= extent.input_bytes != extent.section_bytes &&
                tile.at(index).stage.codec == codecs::store::id;
    }
    return warp.ballot(is_cut) == 0;
  }

  /// Copies the tile from the array, and fills its nulls. A barrier must follow.
  WARPPACK_DEVICE static void load(simt::block block, const encode_job& job,
                                   const tile_type& tile) {
    const frame_plan& frame = job.frame;
    const tile_state& state = tile.state;
    const auto is_shared = [&](u32 index) {
      return !makes_calls || tile.is_in(memory::shared, index);
    };
    load_tile(block, frame, values_of(job, state), tile.input(0), is_shared(0));
    if (!has_nulls(job)) return simt::wait_for_copies();
    std::byte* const validity = tile.input(tile.chosen.validity_root);
    load_tile(block, frame, {job.buffers.validity, state.box, 1}, validity,
              is_shared(tile.chosen.validity_root));
    simt::wait_for_copies();
    block.sync();
    fill_nulls(block, {tile.input(0), state.box.elements, size_of(frame.type)}, validity);
  }

  /// Runs a plan forwards, and returns the tile's size or `refused`. Ends with a barrier.
  template <purpose Purpose, class Idle = std::nullptr_t>
  WARPPACK_DEVICE static u32 run(simt::block block, const encode_job& job, tile_state& state,
                                 u32 pipeline, bool is_loaded, Idle when_idle = nullptr) {
    const auto tile = tile_type::of(job, state, pipeline);
    if (block.thread() == 0) {
      const u32 elements = state.box.elements;
      const u32 bytes = elements * size_of(job.frame.type);
      state.stages[0] = {bytes, bytes, 0};
      if (has_nulls(job)) state.stages[tile.chosen.validity_root] = {elements, elements, 0};
    }
    if constexpr (makes_calls) tile.keep(block);
    const bool has_stages = !is_raw(job, pipeline);
    if (has_stages && !is_loaded && !tile.is_in_array(0)) load(block, job, tile);
    block.sync();
    if (!has_stages) return job.frame.raw_tile_bytes(state.box.elements);

    const bool holds =
        Repertoire::template for_each_segment<false>(tile, [&]<class Segment>(Segment, u32 index) {
          if constexpr (Purpose == purpose::trial && is_estimated<Segment>) {
            using estimating = estimating_segment<typename Segment::codec>;
            return block.all(call_segment<estimating, false>(&state, index));
          } else if constexpr (Purpose == purpose::survey && is_surveyed<Segment>) {
            if (const operation& self = tile.at(index); self.has_table) {
              Segment::codec::survey(block,
                                     tile.template step_of<typename Segment::codec, false>(index),
                                     tile.scratch(index), job.counters + self.counters_at);
            }
            if (block.thread() == 0) state.stages[index].section_bytes = 0;
            return block.all(true);
          } else if constexpr (makes_calls) {
            return block.all(call_segment<Segment, false>(&state, index));
          } else if constexpr (has_one_pipeline && leaves_warps_idle<Segment>) {
            return block.all(Segment::encode(block, tile, index, when_idle));
          } else {
            return block.all(Segment::encode(block, tile, index));
          }
        });
    if (!holds) return codecs::refused;

    const simt::warp warp;
    u32 sections = 0;
    WARPPACK_NO_UNROLL
    for (u32 index = warp.lane(); index < tile.chosen.count; index += simt::warp_size) {
      sections += format::padded(state.stages[index].section_bytes);
    }
    block.sync();  // The next run may change the extents.
    return format::directory_bytes(tile.chosen.count) + warp.sum(sections);
  }
};

using interpreter = segment_coder<every_codec>;
using matching_interpreter = segment_coder<called_codecs<hot::matching_entry>>;

}  // namespace warppack::engine::cuda
