// The coder for a tree that is one segment of three stages: a lossy map, a predictor along one axis
// and a packer. A thread takes a *run* of 32 values through all of them in its registers.
#pragma once

#include "warppack/codecs/field/share.cuh"
#include "warppack/engine/cuda/coders/coder.cuh"
#include "warppack/engine/cuda/coders/run_slots.cuh"

namespace warppack::engine::cuda {

/// `with_encoder(visit)` returns `visit(function from bits to {code, holds})`. If any does not
/// hold, `encode_all` codes the whole tile in its slots, and tells whether there is an exception.
template <class Map, class Word>
concept run_map = requires(const Map map, run_slots<Word> slots, std::byte* staging) {
  map.with_encoder(codecs::field::any_visitor{});
  { map.encode_all(slots, u32{}, staging) } -> std::same_as<bool>;
  { map.decode(Word{}) } -> std::same_as<Word>;
};

/// `look` may read any code, and comes a barrier before `predict`, which returns the section.
template <class Predictor, class Word>
concept run_predictor = requires(Predictor predictor, Word (&run)[run_length], std::byte* scratch,
                                 simt::words<4> section, run_slots<Word> codes) {
  { Predictor::section_size } -> std::convertible_to<u32>;
  predictor.look(simt::block{}, codes, u32{}, u32{}, scratch);
  { predictor.predict(simt::block{}, run, scratch) } -> std::same_as<simt::words<4>>;
  { Predictor::is_sound(section) } -> std::same_as<bool>;
  Predictor::restore(simt::block{}, section, u32{}, run, scratch);
};

/// `measure` and `locate` place the block's runs, with a barrier, and add them to `section_bytes`,
/// which is whole words. `unpack` sums what it reads.
template <class Packer, class Word>
concept run_packer =
    Packer::length == run_length &&
    requires(Packer packer, Word (&run)[run_length], std::byte* memory, codecs::any_reader reader) {
      { packer.section_bytes() } -> std::same_as<u32>;
      packer.measure(simt::block{}, run, memory);
      packer.pack(u32{}, run, memory);
      packer.request(u32{}, memory);
      packer.locate(simt::block{}, memory);
      packer.unpack(simt::block{}, reader, u32{}, run);
    };

/// `Root` is the map's codec, which stores its exceptions. `image_kernel` encodes with this.
template <class Word, class Root, run_predictor<Word> Predictor, run_packer<Word> Packer>
  requires run_map<typename Root::run_form, Word>
class run_coder {
  using map_type = typename Root::run_form;
  using slots_type = run_slots<Word>;

  // The stages of pipeline 1, after the root.
  static constexpr u32 predictor_stage = 1;
  static constexpr u32 packer_stage = 2;
  static constexpr u32 exception_stage = 3;

 public:
  using access = general_access;
  static constexpr bool prepares_ahead = false;
  static constexpr u32 warps = codecs::max_warps;
  static constexpr u32 encoding_blocks = compiled_tuning.runs.of(sizeof(Word));
  static constexpr u32 decoding_blocks = encoding_blocks;

  WARPPACK_DEVICE static run_state& own_state(tile_state& state) {
    return reinterpret_cast<run_state&>(state);
  }

  /// The slots, where a staged tile has the packer's section.
  WARPPACK_DEVICE static std::byte* memory_of(tile_state& state) {
    return reinterpret_cast<std::byte*>(&own_state(state) + 1);
  }

  WARPPACK_DEVICE static run_layout layout_of(const encode_job& job) {
    return {job.frame.tiling.tile_elements, sizeof(Word)};
  }

  /// Starts copying the next box's values into the slots.
  WARPPACK_DEVICE static void request(simt::block block, const encode_job& job, tile_state& state) {
    const slots_type slots = slots_of(state);
    const u32 count = state.next_box.elements;
    slots.for_each_own(block, state.next_box, array_of(job),
                       [](auto* slot, auto* element) { simt::copy_async(slot, element); });
    if (const u32 i = count + block.thread(); i < align_up<run_length>(count)) slots(i) = 0;
  }

  /// Codes the `count` values that were requested. Every thread calls `announce(size)` as soon as
  /// that is known, with 0 if there are exceptions. The state's head is then the start of the tile.
  template <class Announce>
  WARPPACK_DEVICE static void stage(simt::block block, const encode_job& job, tile_state& state,
                                    u32 count, Announce&& announce) {
    run_state& staged = own_state(state);
    const slots_type slots = slots_of(state);
    const u32 first = block.thread() * run_length;
    const map_type map(job.buffers.frame + job.frame.header_bytes);
    simt::wait_for_copies();
    block.sync();

    Word run[run_length];
    Predictor predictor;
    const auto take_codes = [&](auto code_of) {
      predictor.look(
          block, [&](u32 i) { return code_of(slots(i)).code; }, count, first, staged.scratch[0]);
      bool holds = true;
      WARPPACK_UNROLL
      for (u32 i = 0; i < run_length; i += slots_type::per_vector) {
        const auto loaded = slots.vectors_of(block.thread())[i / slots_type::per_vector];
        WARPPACK_UNROLL
        for (u32 k = 0; k < slots_type::per_vector; ++k) {
          const auto coded = code_of(loaded.at[k]);
          run[i + k] = coded.code;
          holds &= coded.holds;
        }
      }
      return holds;
    };
    bool has_exceptions = false;
    if (!block.all(map.with_encoder(take_codes) || first >= count)) {
      has_exceptions = map.encode_all(slots, count, staging_of(job, state));
      take_codes([](Word code) { return ready_code{code}; });
      block.sync();
    }
    const simt::words<4> model = predictor.predict(block, run, staged.scratch[0]);
    if (first + run_length > count) {
      WARPPACK_UNROLL
      for (u32 i = 0; i < run_length; ++i) run[i] = first + i < count ? run[i] : 0;
    }

    Packer packer(count);
    packer.measure(block, run, staged.scratch[1]);
    const u32 packed_bytes = packer.section_bytes();
    announce(has_exceptions ? 0 : run_head_bytes + format::padded(packed_bytes));
    if (block.thread() == 0) {
      const u32 bytes = count * u32{sizeof(Word)};
      staged.directory[0] = {bytes, 0};
      staged.directory[predictor_stage] = {bytes, Predictor::section_size};
      staged.directory[packer_stage] = {bytes, packed_bytes};
      staged.directory[exception_stage] = {};
      simt::store(staged.model, model);
      staged.has_exceptions = has_exceptions;
    }
    if (block.thread() < 3)
      simt::store(memory_of(state) + packed_bytes + 4 * block.thread(), simt::words<1>{});
    packer.pack(block.thread(), run, memory_of(state));
  }

  WARPPACK_DEVICE static void conclude(simt::warp warp, const encode_job& job, tile_state& state,
                                       u64 /*tile*/) {
    const run_state& staged = own_state(state);
    codecs::step root = root_of(job, state, {});
    const u32 root_bytes = Root::measure(root, staging_of(job, state), staged.has_exceptions);
    if (warp.lane() != 0) return;
    WARPPACK_UNROLL
    for (u32 i = 0; i < exception_stage; ++i) {
      state.stages[i] = {staged.directory[i].input_bytes, staged.directory[i].section_bytes, 0};
    }
    state.stages[0].section_bytes = root_bytes;
    state.stages[exception_stage] = {root.ports[1].size, root.ports[1].size, 0};
    const bool shrinks =
        place_sections(state.stages, 4) < job.frame.raw_tile_bytes(state.box.elements);
    state.entry.place.pipeline = shrinks ? 1 : 0;
    if (!shrinks) state.stages[0].section_bytes = root.values.size;
  }

  WARPPACK_DEVICE static void emit(simt::block block, const encode_job& job, tile_state& state,
                                   u64 /*tile*/, u32 pipeline, codecs::any_writer& writer) {
    if (pipeline == 0) {
      return writer.copy(block, state.stages[0].section_at,
                         box_view(job.buffers.values, state.box, sizeof(Word)));
    }
    if (block.thread() == 0) {
      writer.write(state.stages[predictor_stage].section_at, simt::load<4>(own_state(state).model));
    }
    const codecs::step root = root_of(job, state, {});
    Root::emit(block, root, staging_of(job, state), writer, section_of(state, 0));
    Root::emit_port(root, staging_of(job, state), writer, section_of(state, exception_stage));
    const stage_extent packed = state.stages[packer_stage];
    WARPPACK_NO_UNROLL
    for (u32 at = 16 * block.thread(); at < packed.section_bytes; at += 16 * block.size()) {
      writer.write(packed.section_at + at, simt::load<4>(memory_of(state) + at));
    }
  }

  template <class Job>
  WARPPACK_DEVICE static bool decode(simt::block block, const Job& job, tile_state& state,
                                     u64 /*tile*/, u32 pipeline, codecs::any_reader& reader) {
    if (pipeline == 0) {
      return restore_raw(block, state, reader,
                         box_view(job.buffers.values, state.box, sizeof(Word)));
    }
    const codecs::section_place packed = section_of(state, packer_stage);
    const u32 end = packed.offset + packed.size;
    Packer packer(simt::warp{}.shuffle(state.box.elements, 0));
    if (!sizes_agree(state) || packer.section_bytes() > packed.size) return false;

    auto& scratch = own_state(state).scratch;
    packer.request(block.thread(), reader.tile + packed.offset);
    // The runs are wanted right after the scan.
    for (u32 at = packed.offset + 128 * block.thread(); at < end; at += 128 * block.size()) {
      simt::prefetch(reader.tile + at);
    }
    const simt::words<4> model = reader.fetch<4>(packed.offset - 16);
    if (block.thread() == 0) reader.checksum.add(packed.offset - 16, model);
    packer.locate(block, scratch[0]);
    if (packer.section_bytes() != packed.size || !Predictor::is_sound(model)) return false;
    reader.cover(block, end, format::padded(end));

    Word run[run_length];
    packer.unpack(block, reader, packed.offset, run);
    Predictor::restore(block, model, block.thread() * run_length, run, scratch[1]);
    write_run(block, job, state, run);

    const codecs::section_place marks = section_of(state, 0);
    const codecs::section_place exceptions = section_of(state, exception_stage);
    if (marks.size == 0) return exceptions.size == 0;
    codecs::field::cover_section(block, reader, marks);
    codecs::field::cover_section(block, reader, exceptions);
    return Root::patch(
        root_of(job, state,
                {const_cast<std::byte*>(reader.tile) + exceptions.offset, exceptions.size}),
        {reader.tile + marks.offset, marks.size});
  }

 private:
  struct ready_code {
    Word code;
    bool holds = true;
  };

  WARPPACK_DEVICE static slots_type slots_of(tile_state& state) {
    return {codecs::field::words_at<Word>(memory_of(state))};
  }

  WARPPACK_DEVICE static std::byte* staging_of(const encode_job& job, tile_state& state) {
    return memory_of(state) + layout_of(job).staging;
  }

  template <class Job>
  WARPPACK_DEVICE static Word* array_of(const Job& job) {
    return codecs::field::words_at<Word>(const_cast<std::byte*>(job.buffers.values));
  }

  template <class Job>
  WARPPACK_DEVICE static codecs::step root_of(const Job& job, const tile_state& state,
                                              codecs::stream exceptions) {
    return {.stage = &operations_of(job)[1].stage,
            .values = {reinterpret_cast<std::byte*>(array_of(job) + state.box.origin),
                       state.box.elements * u32{sizeof(Word)}},
            .ports = {{}, exceptions},
            .table = nullptr,
            .box = &state.box,
            .validity = nullptr,
            .is_in_array = true};
  }

  WARPPACK_DEVICE static bool sizes_agree(const tile_state& state) {
    const stage_extent* const stages = state.stages;
    return simt::warp{}.ballot(stages[predictor_stage].input_bytes == stages[0].input_bytes &&
                               stages[predictor_stage].section_bytes == Predictor::section_size &&
                               stages[packer_stage].input_bytes == stages[0].input_bytes &&
                               stages[exception_stage].input_bytes ==
                                   stages[exception_stage].section_bytes) != 0;
  }

  template <class Job>
  WARPPACK_DEVICE static void write_run(simt::block block, const Job& job, tile_state& state,
                                        const Word (&codes)[run_length]) {
    const map_type map(job.buffers.frame + job.frame.header_bytes);
    const slots_type slots = slots_of(state);
    WARPPACK_UNROLL
    for (u32 i = 0; i < run_length; i += slots_type::per_vector) {
      typename slots_type::vector values;
      WARPPACK_UNROLL
      for (u32 k = 0; k < slots_type::per_vector; ++k) values.at[k] = map.decode(codes[i + k]);
      slots.vectors_of(block.thread())[i / slots_type::per_vector] = values;
    }
    simt::warp{}.sync();
    slots.for_each_own(
        block, state.box, array_of(job), []<class Piece>(Piece* slot, Piece* element) {
          constexpr u32 words = sizeof(Piece) / 4;
          simt::store_streaming<words>(reinterpret_cast<std::byte*>(element),
                                       simt::load<words>(reinterpret_cast<std::byte*>(slot)).at);
        });
  }
};

}  // namespace warppack::engine::cuda
