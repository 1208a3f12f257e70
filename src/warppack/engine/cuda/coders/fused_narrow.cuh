// The coder for `quantize > lorenzo > narrow > ans`. It calls the interpreter's device functions,
// but codes and residuals share one array of words, and values stay in the user's.
#pragma once

#include "warppack/engine/cuda/coders/fused_field.cuh"

namespace warppack::engine::cuda {

template <class Word>
struct fused_narrow : fused_field<Word, 5> {
  using base = fused_field<Word, 5>;
  static constexpr u32 ans_stage = 3;
  static constexpr u32 encoding_blocks = sizeof(Word) == 4 ? 4 : 3;
  static constexpr u32 decoding_blocks = 4;

  /// The parts of shared memory, for the tile at hand.
  struct parts {
    std::byte* start;
    narrow_layout layout;
    u32 count;

    WARPPACK_DEVICE parts(const frame_plan& frame, tile_state& state)
        : start(base::memory_of(state)),
          layout(frame.tiling.tile_elements, sizeof(Word)),
          count(simt::warp{}.shuffle(state.box.elements, 0)) {}

    WARPPACK_DEVICE u8* symbols() const { return codecs::field::words_at<u8>(start); }
    WARPPACK_DEVICE Word* words() const {
      return codecs::field::words_at<Word>(start + layout.words);
    }
    WARPPACK_DEVICE std::byte* masks() const { return start + layout.masks; }
    WARPPACK_DEVICE codecs::device_memory for_ans() const {
      return {start + layout.ans_scratch, start + layout.ans_staging};
    }
  };

  WARPPACK_DEVICE static const operation& ans_of(const frame_plan& frame) {
    return frame.operations[1 + ans_stage];
  }

  WARPPACK_DEVICE static codecs::field::grid grid_of(const frame_plan& frame,
                                                     const tile_state& state) {
    const codecs::stage& lorenzo = frame.operations[1 + base::lorenzo_stage].stage;
    return codecs::field::grid::of(state.box, state.box.elements,
                                   lorenzo.settings[codecs::lorenzo::axes_setting]);
  }

  WARPPACK_DEVICE static void stage(simt::block block, const encode_job& job, tile_state& state,
                                    u64 /*tile*/) {
    field_state& staged = base::field_of(state);
    const parts own(job.frame, state);
    Word* const words = own.words();
    const codecs::quantize::masks marked(own.masks(), own.count);
    const bool has_exceptions = base::quantize(block, job, state, marked, words);
    const auto model =
        codecs::lorenzo::predict(block, words, grid_of(job.frame, state), staged.scratch[0]);
    const u32 tail_bytes = base::split(block, staged, words, own.count, own.symbols());
    if (block.thread() == 0) {
      staged.model = model;
      staged.residual_section_bytes = tail_bytes;
      staged.has_exceptions = has_exceptions;
    }

    const operation& ans = ans_of(job.frame);
    const codecs::ans::byte_source<simt::flat_view> source{{own.start, own.count}};
    codecs::ans::prepare_section(block, ans.stage, source, job.buffers.frame + ans.table_at,
                                 own.for_ans().scratch);
    codecs::ans::encode_section<simt::space::shared>(block, ans.stage, source, own.for_ans());
  }

  WARPPACK_DEVICE static void conclude(simt::warp warp, const encode_job& job, tile_state& state,
                                       u64 /*tile*/) {
    const parts own(job.frame, state);
    const u32 section =
        codecs::ans::section_bytes(warp, ans_of(job.frame).stage, own.count, own.for_ans().staging);
    if (warp.lane() == 0) state.stages[ans_stage] = {own.count, section, 0};
    base::choose_pipeline(warp, job, state, own.masks());
  }

  template <class Writer>
  WARPPACK_DEVICE static void emit(simt::block block, const encode_job& job, tile_state& state,
                                   u64 /*tile*/, u32 pipeline, Writer& writer) {
    const parts own(job.frame, state);
    base::emit_shared_parts(block, job, state, pipeline, own.masks(), writer);
    if (pipeline == 0) return;
    codecs::ans::emit_section(block, ans_of(job.frame).stage, own.count, own.for_ans().staging,
                              writer, state.stages[ans_stage].section_at);
    base::emit_tails(block, state, own.words(), own.symbols(), base::residual_stage, writer);
  }

  template <class Reader>
  WARPPACK_DEVICE static bool decode(simt::block block, const decode_job& job, tile_state& state,
                                     u64 /*tile*/, u32 pipeline, Reader& reader) {
    if (pipeline == 0) return base::decode_raw(block, job, state, reader);
    const parts own(job.frame, state);
    if (!base::sizes_agree(state) ||
        simt::warp{}.ballot(state.stages[ans_stage].input_bytes == own.count) == 0) {
      return false;
    }
    const codecs::section_place symbols = base::section_of(state, ans_stage);
    for (u32 at = 128 * block.thread(); at < symbols.size; at += 128 * block.size()) {
      simt::prefetch(reader.tile + symbols.offset + at);
    }
    const operation& ans = ans_of(job.frame);
    codecs::ans::byte_sink<simt::flat_view> sink{{own.start, own.count}};
    const bool has_symbols = codecs::ans::decode_section(block, ans.stage, reader, symbols,
                                                         job.buffers.frame + ans.table_at,
                                                         own.start + own.layout.words, sink);
    // Warps without a stream get here early, and bring these into the cache.
    const codecs::section_place tails = base::section_of(state, base::residual_stage);
    const auto model = codecs::lorenzo::read_model(block, reader, tails.offset - 16);
    codecs::field::cover_section(block, reader, tails);
    if (!block.all(has_symbols) || model.orders >= codecs::lorenzo::combinations) return false;

    auto& scratch = base::field_of(state).scratch;
    Word* const words = own.words();
    if (!codecs::narrow::join(block, own.symbols(), own.count, reader.tile + tails.offset,
                              tails.size, words, scratch[0])) {
      return false;
    }
    block.sync();
    base::restore_values(block, job, state, words, grid_of(job.frame, state), model,
                         [&](u32 first) { return words + first; });
    return base::restore_exceptions(block, job, state, base::outlier_stage, reader);
  }
};

}  // namespace warppack::engine::cuda
