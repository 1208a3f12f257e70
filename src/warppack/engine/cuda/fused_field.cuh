// What the fused coders for `f32` and `f64` fields share. Their one pipeline starts with `quantize
// > lorenzo` and stores its outliers. Those never pass through shared memory: they go straight
// between the array and the frame.
#pragma once

#include "warppack/codecs/list.cuh"
#include "warppack/engine/cuda/field_layout.hpp"
#include "warppack/engine/cuda/tile_view.cuh"

namespace warppack::engine::cuda {

template <class Word>
WARPPACK_DEVICE_COLD u64 emit_outliers(codecs::quantize::masks marked, const Word* array,
                                       const format::tile_box* box, std::byte* tile,
                                       codecs::section_place section) {
  codecs::field::any_writer writer{tile, {true}};
  codecs::quantize::copy_outliers({}, marked, [&](u32 element, u32 number) {
    writer.write(
        section.offset + number * u32{sizeof(Word)},
        codecs::field::bits_as<simt::words<sizeof(Word) / 4>>(array[box->run_at(element).first]));
  });
  codecs::field::pad_section({}, writer, section);
  return writer.checksum.sum;
}

template <class Word>
WARPPACK_DEVICE_COLD bool patch_array(const std::byte* tile, codecs::section_place masks,
                                      codecs::section_place outliers, Word* array,
                                      const format::tile_box* box) {
  return codecs::quantize::read_exceptions(
      {}, tile + masks.offset, {masks.size, outliers.size / u32{sizeof(Word)}}, box->elements,
      [&](u32 element, u32 number) {
        array[box->run_at(element).first] =
            codecs::field::bits_as<Word>(simt::load<sizeof(Word) / 4, simt::alignment::unknown>(
                tile + outliers.offset + number * sizeof(Word)));
      });
}

/// The pipeline has `Stages` stages, of which the third codes the residuals.
template <class Word, u32 Stages>
struct fused_field {
  using access = general_access;
  using levels = codecs::quantize::even_levels<codecs::quantize::format_of_word<Word>>;
  static constexpr u32 word_bytes = sizeof(Word);
  static constexpr u32 lorenzo_stage = 1;
  static constexpr u32 residual_stage = 2;
  static constexpr u32 outlier_stage = Stages - 1;
  static constexpr bool prepares_ahead = true;

  WARPPACK_DEVICE static field_state& field_of(tile_state& state) {
    return reinterpret_cast<field_state&>(state);
  }

  WARPPACK_DEVICE static std::byte* memory_of(tile_state& state) {
    return reinterpret_cast<std::byte*>(&field_of(state) + 1);
  }

  WARPPACK_DEVICE static codecs::section_place section_of(const tile_state& state, u32 stage) {
    const simt::warp warp;
    return {warp.shuffle(state.stages[stage].section_at, 0),
            warp.shuffle(state.stages[stage].section_bytes, 0)};
  }

  template <class Job>
  WARPPACK_DEVICE static Word* array_of(const Job& job) {
    return codecs::field::words_at<Word>(const_cast<std::byte*>(job.buffers.values));
  }

  template <class Job>
  WARPPACK_DEVICE static format::bound_table bound_of(const Job& job) {
    return codecs::field::bits_as<format::bound_table>(
        simt::load<sizeof(format::bound_table) / 4, simt::alignment::unknown>(
            job.buffers.frame + job.frame.header_bytes));
  }

  /// Shared memory still holds the tile before, so the next can only be called into the cache.
  WARPPACK_DEVICE static void prepare(simt::block block, const encode_job& job, tile_state& state,
                                      u64 /*tile*/) {
    constexpr u32 line = 128 / word_bytes;
    WARPPACK_NO_UNROLL
    for (u32 i = line * block.thread(); i < state.next_box.elements; i += line * block.size()) {
      simt::prefetch(job.buffers.values + state.next_box.run_at(i).first * word_bytes);
    }
  }

  /// For the first warp, once its first lane has entered any stages that follow the residuals'.
  WARPPACK_DEVICE static void choose_pipeline(simt::warp warp, const encode_job& job,
                                              tile_state& state, std::byte* masks) {
    const field_state& staged = field_of(state);
    codecs::quantize::exception_sizes exceptions{};
    if (staged.has_exceptions) {
      exceptions = for_each_span(warp, codecs::quantize::masks(masks, state.box.elements),
                                 [](const codecs::quantize::span_view&) {});
    }
    if (warp.lane() != 0) return;
    const u32 bytes = state.box.elements * word_bytes;
    const u32 outlier_bytes = exceptions.outliers * word_bytes;
    state.stages[0] = {bytes, exceptions.section_bytes, 0};
    state.stages[lorenzo_stage] = {bytes, codecs::lorenzo::section_bytes, 0};
    state.stages[residual_stage] = {bytes, staged.residual_section_bytes, 0};
    state.stages[outlier_stage] = {outlier_bytes, outlier_bytes, 0};
    const bool shrinks =
        place_sections(state.stages, Stages) < job.frame.raw_tile_bytes(state.box.elements);
    state.entry.place.pipeline = shrinks ? 1 : 0;
    if (!shrinks) state.stages[0].section_bytes = bytes;
  }

  /// Writes a raw tile, or all but the residuals.
  template <class Writer>
  WARPPACK_DEVICE static void emit_shared_parts(simt::block block, const encode_job& job,
                                                tile_state& state, u32 pipeline, std::byte* masks,
                                                Writer& writer) {
    if (pipeline == 0) {
      return writer.copy(block, state.stages[0].section_at,
                         box_view(job.buffers.values, state.box, word_bytes));
    }
    if (block.thread() == 0) {
      writer.write(state.stages[lorenzo_stage].section_at, padded_section_of(state));
    }
    if (!field_of(state).has_exceptions) return;
    const codecs::quantize::masks marked(masks, state.box.elements);
    writer.checksum.sum += emit_masks(marked, writer.tile, section_of(state, 0));
    writer.checksum.sum += emit_outliers(marked, array_of(job), &state.box, writer.tile,
                                         section_of(state, outlier_stage));
  }

  template <class Reader>
  WARPPACK_DEVICE static bool decode_raw(simt::block block, const decode_job& job,
                                         tile_state& state, Reader& reader) {
    const box_view values(job.buffers.values, state.box, word_bytes);
    if (state.stages[0].section_bytes != values.size) return false;
    codecs::store::restore(block, reader, state.stages[0].section_at, values);
    return true;
  }

  /// Whether the directory has the sizes that these stages must have.
  WARPPACK_DEVICE static bool sizes_agree(const tile_state& state) {
    const stage_extent* const stages = state.stages;
    return simt::warp{}.ballot(
               stages[lorenzo_stage].input_bytes == stages[0].input_bytes &&
               stages[lorenzo_stage].section_bytes == codecs::lorenzo::section_bytes &&
               stages[residual_stage].input_bytes == stages[0].input_bytes &&
               stages[outlier_stage].input_bytes == stages[outlier_stage].section_bytes) != 0;
  }

  /// Once the array has every code's value.
  template <class Reader>
  WARPPACK_DEVICE static bool restore_exceptions(simt::block block, const decode_job& job,
                                                 tile_state& state, Reader& reader) {
    const codecs::section_place masks = section_of(state, 0);
    const codecs::section_place outliers = section_of(state, outlier_stage);
    if (masks.size == 0) return outliers.size == 0;
    codecs::field::cover_section(block, reader, masks);
    codecs::field::cover_section(block, reader, outliers);
    block.sync();
    return patch_array(reader.tile, masks, outliers, array_of(job), &state.box);
  }

 private:
  WARPPACK_DEVICE static simt::words<4> padded_section_of(tile_state& state) {
    return codecs::lorenzo::padded_section(field_of(state).model);
  }
};

}  // namespace warppack::engine::cuda
