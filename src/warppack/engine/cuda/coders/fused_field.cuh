// What the fused coders for `f32` and `f64` fields share. Their pipelines store their outliers,
// which go straight between the array and the frame.
#pragma once

#include "warppack/codecs/list.cuh"
#include "warppack/engine/cuda/coders/box_offsets.cuh"
#include "warppack/engine/cuda/coders/field_layout.hpp"
#include "warppack/engine/cuda/coders/tile_view.cuh"

namespace warppack::engine::cuda {

template <class Levels, class Word>
WARPPACK_DEVICE_COLD bool quantize_with_exceptions(Levels levels, codecs::quantize::masks marked,
                                                   const Word* origin, box_offsets offset_of,
                                                   Word* codes) {
  const bool any = codecs::quantize::find_even_codes<4>(
      {}, levels, marked, [&](u32 i) { return origin[offset_of(i)]; },
      [&](u32 i) -> Word& { return codes[i]; });
  if (any) codecs::quantize::settle_codes(marked, codes);
  return any;
}

template <class Word>
WARPPACK_DEVICE_COLD u64 emit_outliers(codecs::quantize::masks marked, const Word* array,
                                       const format::tile_box* box, std::byte* tile,
                                       format::checksum_kind kind, codecs::section_place section) {
  codecs::field::any_writer writer{tile, {true, kind}};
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

template <class Word, codecs::field::home Home>
struct bounded_coder {
  using access = general_access;
  using levels = codecs::quantize::even_levels<codecs::quantize::format_of_word<Word>>;
  static constexpr u32 word_bytes = sizeof(Word);
  static constexpr u32 lorenzo_stage = 1;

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

  /// Fills `codes` and, if there is any exception, the masks; tells whether there is. Ends with a
  /// barrier.
  WARPPACK_DEVICE static bool quantize(simt::block block, const encode_job& job,
                                       const tile_state& state, codecs::quantize::masks marked,
                                       Word* codes) {
    const Word* const origin = array_of(job) + state.box.origin;
    const box_offsets offset_of(state.box);
    const auto value = [=](u32 i) { return origin[offset_of(i)]; };
    const levels coder(bound_of(job));
    constexpr u32 depth = sizeof(Word) == 8 ? 8 : codecs::field::depth_for(Home, 8);
    return !codecs::quantize::find_plain_codes<depth>(block, coder, marked.count, value, codes) &&
           quantize_with_exceptions(coder, marked, origin, offset_of, codes);
  }

  /// Runs `narrow`, and returns the size of its section.
  WARPPACK_DEVICE static u32 split(simt::block block, field_state& staged, const Word* residuals,
                                   u32 count, u8* symbols) {
    const simt::prefix tails =
        codecs::narrow::split<Home>(block, residuals, count, symbols, staged.scratch[1]);
    if (simt::warp{}.lane() == 0)
      staged.tail_starts[block.thread() / simt::warp_size] = tails.before;
    return tails.total;
  }

  WARPPACK_DEVICE static codecs::quantize::exception_sizes measure_exceptions(simt::warp warp,
                                                                              tile_state& state,
                                                                              std::byte* masks) {
    if (!field_of(state).has_exceptions) return {};
    return for_each_span(warp, codecs::quantize::masks(masks, state.box.elements),
                         [](const codecs::quantize::span_view&) {});
  }

  template <class Writer>
  WARPPACK_DEVICE static void emit_raw(simt::block block, const encode_job& job, tile_state& state,
                                       Writer& writer) {
    writer.copy(block, state.stages[0].section_at,
                box_view(job.buffers.values, state.box, word_bytes));
  }

  template <class Writer>
  WARPPACK_DEVICE static void emit_model(simt::block block, tile_state& state, Writer& writer) {
    if (block.thread() != 0) return;
    writer.write(state.stages[lorenzo_stage].section_at,
                 codecs::lorenzo::padded_section(field_of(state).model));
  }

  template <class Writer>
  WARPPACK_DEVICE static void emit_tails(simt::block block, tile_state& state,
                                         const Word* residuals, u8* symbols, u32 stage,
                                         Writer& writer) {
    const simt::warp warp;
    codecs::narrow::emit_tails(block, residuals, warp.shuffle(state.box.elements, 0), symbols,
                               field_of(state).tail_starts[simt::warp_index(block)], writer,
                               section_of(state, stage));
  }

  template <class Writer>
  WARPPACK_DEVICE static void emit_exceptions(const encode_job& job, tile_state& state,
                                              std::byte* masks, u32 outlier_stage, Writer& writer) {
    if (!field_of(state).has_exceptions) return;
    const codecs::quantize::masks marked(masks, state.box.elements);
    writer.checksum.sum +=
        emit_masks(marked, writer.tile, writer.checksum.kind, section_of(state, 0));
    writer.checksum.sum += emit_outliers(marked, array_of(job), &state.box, writer.tile,
                                         writer.checksum.kind, section_of(state, outlier_stage));
  }

  template <class Reader>
  WARPPACK_DEVICE static bool decode_raw(simt::block block, const decode_job& job,
                                         tile_state& state, Reader& reader) {
    const box_view values(job.buffers.values, state.box, word_bytes);
    if (state.stages[0].section_bytes != values.size) return false;
    codecs::store::restore(block, reader, state.stages[0].section_at, values);
    return true;
  }

  /// From the residuals of `lorenzo` to the array. Where quads cannot be stored as they are, the
  /// row that starts at an element passes through `shared_row(element)`.
  template <class SharedRow>
  WARPPACK_DEVICE static void restore_values(simt::block block, const decode_job& job,
                                             tile_state& state, Word* residuals,
                                             codecs::field::grid box, codecs::lorenzo::model model,
                                             SharedRow shared_row) {
    using quad = codecs::field::quad<Word>;
    const simt::warp warp;
    const levels coder(bound_of(job));
    Word* const origin = array_of(job) + state.box.origin;
    const box_offsets offset_of(state.box);
    const bool keeps_quads = warp.ballot(is_aligned(origin, 16) && has_whole_quads(state.box)) != 0;
    const u32 count = box.count();
    codecs::lorenzo::restore<Home>(
        block, residuals, box, model, field_of(state).scratch[1], [&](u32 i, quad own) {
          WARPPACK_UNROLL
          for (Word& word : own.at) word = coder.decode(word);
          if (keeps_quads) {
            if (i < count) *reinterpret_cast<quad*>(origin + offset_of(i)) = own;
            return;
          }
          const u32 first = i - 4 * warp.lane();
          Word* const row = shared_row(first);
          warp.sync();
          if (i < count) codecs::field::store_quad(row, i - first, count - first, own);
          warp.sync();
          WARPPACK_UNROLL
          for (u32 k = 0; k < 4; ++k) {
            const u32 at = k * simt::warp_size + warp.lane();
            if (first + at < count) origin[offset_of(first + at)] = row[at];
          }
        });
  }

  /// Once the array has every code's value.
  template <class Reader>
  WARPPACK_DEVICE static bool restore_exceptions(simt::block block, const decode_job& job,
                                                 tile_state& state, u32 outlier_stage,
                                                 Reader& reader) {
    const codecs::section_place masks = section_of(state, 0);
    const codecs::section_place outliers = section_of(state, outlier_stage);
    if (masks.size == 0) return outliers.size == 0;
    codecs::field::cover_section(block, reader, masks);
    codecs::field::cover_section(block, reader, outliers);
    block.sync();
    return patch_array(reader.tile, masks, outliers, array_of(job), &state.box);
  }
};

/// A coder of one pipeline of `Stages` stages: `quantize > lorenzo`, and one for the residuals.
template <class Word, u32 Stages>
struct fused_field : bounded_coder<Word, codecs::field::home::shared> {
  using base = bounded_coder<Word, codecs::field::home::shared>;
  static constexpr u32 residual_stage = 2;
  static constexpr u32 outlier_stage = Stages - 1;
  static constexpr bool prepares_ahead = false;

  /// For the first warp, once its first lane has entered any stages that follow the residuals'.
  WARPPACK_DEVICE static void choose_pipeline(simt::warp warp, const encode_job& job,
                                              tile_state& state, std::byte* masks) {
    const field_state& staged = base::field_of(state);
    const auto exceptions = base::measure_exceptions(warp, state, masks);
    if (warp.lane() != 0) return;
    const u32 bytes = state.box.elements * u32{sizeof(Word)};
    const u32 outlier_bytes = exceptions.outliers * u32{sizeof(Word)};
    state.stages[0] = {bytes, exceptions.section_bytes, 0};
    state.stages[base::lorenzo_stage] = {bytes, codecs::lorenzo::section_bytes, 0};
    state.stages[residual_stage] = {bytes, staged.residual_section_bytes, 0};
    state.stages[outlier_stage] = {outlier_bytes, outlier_bytes, 0};
    u32 size = format::directory_bytes(Stages);
    WARPPACK_UNROLL
    for (u32 i = 0; i < Stages; ++i) size += format::padded(state.stages[i].section_bytes);
    const bool shrinks = size < job.frame.raw_tile_bytes(state.box.elements);
    state.entry.place.pipeline = shrinks ? 1 : 0;
    if (!shrinks) state.stages[0].section_bytes = bytes;
  }

  /// Writes a raw tile, or all but the residuals.
  template <class Writer>
  WARPPACK_DEVICE static void emit_shared_parts(simt::block block, const encode_job& job,
                                                tile_state& state, u32 pipeline, std::byte* masks,
                                                Writer& writer) {
    if (pipeline == 0) return base::emit_raw(block, job, state, writer);
    base::emit_model(block, state, writer);
    base::emit_exceptions(job, state, masks, outlier_stage, writer);
  }

  /// Whether the directory has the sizes that these stages must have.
  WARPPACK_DEVICE static bool sizes_agree(const tile_state& state) {
    const stage_extent* const stages = state.stages;
    return simt::warp{}.ballot(
               stages[base::lorenzo_stage].input_bytes == stages[0].input_bytes &&
               stages[base::lorenzo_stage].section_bytes == codecs::lorenzo::section_bytes &&
               stages[residual_stage].input_bytes == stages[0].input_bytes &&
               stages[outlier_stage].input_bytes == stages[outlier_stage].section_bytes) != 0;
  }
};

}  // namespace warppack::engine::cuda
