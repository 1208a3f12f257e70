// The coder for `quantize > lorenzo` and for `interpolate`, each followed by `narrow > zero_runs >
// ans`. Their tiles are too large for shared memory, so speed is a matter of few passes over the
// workspace: values stay in the user's array, and codes and residuals share one array of words. A
// block has up to 32 warps, so that few tiles need a place there at once.
#pragma once

#include "warppack/engine/cuda/coders/fused_field.cuh"
#include "warppack/engine/cuda/coders/stage_best.cuh"

namespace warppack::engine::cuda {

template <class Word>
class fused_large : bounded_coder<Word, codecs::field::home::workspace> {
  using base = bounded_coder<Word, codecs::field::home::workspace>;

 public:
  using access = general_access;
  static constexpr bool prepares_ahead = false;
  static constexpr u32 encoding_blocks = 1;
  static constexpr u32 decoding_blocks = 1;

  WARPPACK_DEVICE static void stage(simt::block block, const encode_job& job, tile_state& state,
                                    u64 tile) {
    stage_best<true>(block, job, state, tile, [&](u32 pipeline, bool /*is_new_box*/) {
      if (pipeline != 0) run(block, job, state, pipeline);
      if (block.thread() == 0) {
        const u32 bytes = state.box.elements * u32{sizeof(Word)};
        state.stages[0].input_bytes = bytes;
        if (pipeline == 0) state.stages[0].section_bytes = bytes;
        state.entry.place.end = place_sections(state.stages, job.frame.plans[pipeline].count);
      }
      block.sync();
      const auto size = static_cast<u32>(state.entry.place.end);
      block.sync();
      return size;
    });
  }

  WARPPACK_DEVICE static void conclude(simt::warp, const encode_job&, tile_state&, u64 /*tile*/) {}

  template <class Writer>
  WARPPACK_DEVICE static void emit(simt::block block, const encode_job& job, tile_state& state,
                                   u64 /*tile*/, u32 pipeline, Writer& writer) {
    if (pipeline == 0) return base::emit_raw(block, job, state, writer);
    const parts own(block, job, state, pipeline);
    if (own.has_lorenzo()) base::emit_model(block, state, writer);
    base::emit_exceptions(job, state, own.masks(), own.outlier_stage(), writer);
    base::emit_tails(block, state, own.words(), own.symbols(), own.narrow_stage, writer);
    const codecs::section_place tops = base::section_of(state, own.runs_stage());
    writer.copy(block, tops.offset, simt::flat_view{own.top_bits(), tops.size});
    const stage_extent entropy = state.stages[own.ans_stage()];
    codecs::ans::emit_section(block, own.ans->stage, entropy.input_bytes, own.ans_staging(), writer,
                              entropy.section_at);
  }

  template <class Reader>
  WARPPACK_DEVICE static bool decode(simt::block block, const decode_job& job, tile_state& state,
                                     u64 /*tile*/, u32 pipeline, Reader& reader) {
    if (pipeline == 0) return base::decode_raw(block, job, state, reader);
    const parts own(block, job, state, pipeline);
    if (!sizes_agree(state, own) || !restore_symbols(block, job, state, own, reader)) return false;

    const codecs::section_place tails = base::section_of(state, own.narrow_stage);
    codecs::field::cover_section(block, reader, tails);
    if (!codecs::narrow::join<codecs::field::home::workspace>(
            block, own.symbols(), own.count, reader.tile + tails.offset, tails.size, own.words(),
            base::field_of(state).scratch[0])) {
      return false;
    }
    block.sync();
    if (own.has_lorenzo()) {
      const auto model = codecs::lorenzo::read_model(block, reader, tails.offset - 16);
      if (model.orders >= codecs::lorenzo::combinations) return false;
      static_assert(codecs::field::row_elements * sizeof(Word) <= sizeof(codecs::ans::word_ring));
      Word* const row = codecs::field::words_at<Word>(ans_scratch(state)) +
                        simt::warp_index(block) * codecs::field::row_elements;
      base::restore_values(block, job, state, own.words(), own.lorenzo_grid(state), model,
                           [row](u32) { return row; });
    } else {
      codecs::interpolate::decode_tile(own.for_interpolate(job, state));
    }
    return base::restore_exceptions(block, job, state, own.outlier_stage(), reader);
  }

  WARPPACK_DEVICE static u64* sums(tile_state& state) {
    return codecs::field::words_at<u64>(base::memory_of(state));
  }

 private:
  /// The pipeline at hand, and the parts of the block's arena.
  struct parts {
    std::byte* start;
    large_layout layout;
    u32 count;
    u32 narrow_stage;
    const operation* root;
    const operation* ans;

    template <class Job>
    WARPPACK_DEVICE parts(simt::block block, const Job& job, const tile_state& state, u32 pipeline)
        : start(job.arena.workspace + u64{block.index()} * job.arena.bytes),
          layout(job.frame.tiling.tile_elements, sizeof(Word)),
          count(simt::warp{}.shuffle(state.box.elements, 0)),
          narrow_stage(job.frame.plans[pipeline].count - 4U),
          root(&job.frame.at(job.frame.plans[pipeline], 0)),
          ans(root + ans_stage()) {}

    WARPPACK_DEVICE bool has_lorenzo() const { return narrow_stage > base::lorenzo_stage; }
    WARPPACK_DEVICE u32 runs_stage() const { return narrow_stage + 1; }
    WARPPACK_DEVICE u32 ans_stage() const { return narrow_stage + 2; }
    WARPPACK_DEVICE u32 outlier_stage() const { return narrow_stage + 3; }

    WARPPACK_DEVICE Word* words() const { return codecs::field::words_at<Word>(start); }
    WARPPACK_DEVICE u8* symbols() const {
      return codecs::field::words_at<u8>(start + layout.symbols);
    }
    WARPPACK_DEVICE simt::flat_view symbol_view() const { return {start + layout.symbols, count}; }
    WARPPACK_DEVICE std::byte* masks() const { return start + layout.masks; }
    WARPPACK_DEVICE std::byte* top_bits() const { return start + layout.top_bits; }
    WARPPACK_DEVICE std::byte* runs() const { return start + layout.runs; }
    WARPPACK_DEVICE std::byte* ans_staging() const { return start + layout.ans_staging; }

    WARPPACK_DEVICE codecs::field::grid lorenzo_grid(const tile_state& state) const {
      const codecs::stage& lorenzo = root[base::lorenzo_stage].stage;
      return codecs::field::grid::of(state.box, count,
                                     lorenzo.settings[codecs::lorenzo::axes_setting]);
    }

    template <class Job>
    WARPPACK_DEVICE codecs::interpolate::tile_work<Word> for_interpolate(
        const Job& job, const tile_state& state) const {
      using real = typename codecs::interpolate::tile_work<Word>::real;
      const auto box = codecs::field::grid::of(state.box, count, 3);
      return {box,
              codecs::interpolate::parameters(root->stage),
              job.buffers.frame + root->table_at,
              reinterpret_cast<real*>(base::array_of(job) + state.box.origin),
              box_offsets(state.box).strides_of(box),
              words(),
              std::is_same_v<Job, encode_job> ? codecs::field::words_at<real>(runs()) : nullptr};
    }
  };

  WARPPACK_DEVICE static std::byte* ans_scratch(tile_state& state) {
    return base::memory_of(state) + large_layout::sums_bytes;
  }

  WARPPACK_DEVICE static u32* boards_of(tile_state& state) {
    static_assert(codecs::zero_runs::scratch_bytes <= codecs::field::scratch_bytes);
    return codecs::field::words_at<u32>(base::field_of(state).scratch[0]);
  }

  /// By its end, the first thread has entered all extents but the root's input.
  WARPPACK_DEVICE static void run(simt::block block, const encode_job& job, tile_state& state,
                                  u32 pipeline) {
    field_state& staged = base::field_of(state);
    const parts own(block, job, state, pipeline);
    const codecs::quantize::masks marked(own.masks(), own.count);
    bool has_exceptions = false;
    if (own.has_lorenzo()) {
      has_exceptions = base::quantize(block, job, state, marked, own.words());
      const auto model = codecs::lorenzo::predict<codecs::field::home::workspace>(
          block, own.words(), own.lorenzo_grid(state), staged.scratch[0]);
      if (block.thread() == 0) staged.model = model;
    } else {
      has_exceptions = codecs::interpolate::encode_tile(own.for_interpolate(job, state), marked,
                                                        box_offsets(state.box));
    }
    if (block.thread() == 0) staged.has_exceptions = has_exceptions;
    const u32 tail_bytes = base::split(block, staged, own.words(), own.count, own.symbols());
    const codecs::zero_runs::counts runs =
        codecs::zero_runs::shorten(block, own.symbol_view(), own.runs(),
                                   codecs::field::words_at<u32>(own.top_bits()), boards_of(state));
    block.sync();

    const codecs::ans::byte_source<simt::flat_view> source{{own.runs(), runs.symbols}};
    codecs::ans::prepare_section(block, own.ans->stage, source,
                                 job.buffers.frame + own.ans->table_at, ans_scratch(state));
    codecs::ans::encode_section<simt::space::any>(block, own.ans->stage, source,
                                                  {ans_scratch(state), own.ans_staging()});
    block.sync();
    if (simt::warp_index(block) != 0) return;

    const simt::warp warp;
    const u32 entropy_bytes =
        codecs::ans::section_bytes(warp, own.ans->stage, runs.symbols, own.ans_staging());
    const auto exceptions = base::measure_exceptions(warp, state, own.masks());
    if (warp.lane() != 0) return;
    const u32 bytes = own.count * u32{sizeof(Word)};
    const u32 outlier_bytes = exceptions.outliers * u32{sizeof(Word)};
    state.stages[0].section_bytes = exceptions.section_bytes;
    state.stages[base::lorenzo_stage] = {bytes, codecs::lorenzo::section_bytes, 0};
    state.stages[own.narrow_stage] = {bytes, tail_bytes, 0};
    state.stages[own.runs_stage()] = {own.count, ceil_div(runs.tops, 8U), 0};
    state.stages[own.ans_stage()] = {runs.symbols, entropy_bytes, 0};
    state.stages[own.outlier_stage()] = {outlier_bytes, outlier_bytes, 0};
  }

  WARPPACK_DEVICE static bool sizes_agree(const tile_state& state, const parts& own) {
    const stage_extent* const stages = state.stages;
    const stage_extent outliers = stages[own.outlier_stage()];
    return simt::warp{}.ballot(
               stages[1].input_bytes == stages[0].input_bytes &&
               (!own.has_lorenzo() || stages[1].section_bytes == codecs::lorenzo::section_bytes) &&
               stages[own.narrow_stage].input_bytes == stages[0].input_bytes &&
               stages[own.runs_stage()].input_bytes == own.count &&
               outliers.input_bytes == outliers.section_bytes) != 0;
  }

  /// Ends with a barrier, and gives every thread the same answer.
  template <class Reader>
  WARPPACK_DEVICE static bool restore_symbols(simt::block block, const decode_job& job,
                                              tile_state& state, const parts& own, Reader& reader) {
    const simt::flat_view runs{own.start,
                               simt::warp{}.shuffle(state.stages[own.ans_stage()].input_bytes, 0)};
    const codecs::section_place entropy = base::section_of(state, own.ans_stage());
    codecs::ans::byte_sink<simt::flat_view> sink{runs};
    if (!block.all(codecs::ans::decode_section(block, own.ans->stage, reader, entropy.offset,
                                               entropy.size, job.buffers.frame + own.ans->table_at,
                                               ans_scratch(state), simt::warp_count(block),
                                               sink))) {
      return false;
    }
    const codecs::section_place tops = base::section_of(state, own.runs_stage());
    codecs::field::cover_section(block, reader, tops);
    return block.all(codecs::zero_runs::expand(block, runs, reader.tile + tops.offset, tops.size,
                                               own.symbol_view(), boards_of(state)));
  }
};

template <class Word>
struct block_terms<fused_large<Word>> {
  static constexpr u32 warps = most_field_warps;
  WARPPACK_DEVICE static u64* sums(tile_state& state) { return fused_large<Word>::sums(state); }
};

}  // namespace warppack::engine::cuda
