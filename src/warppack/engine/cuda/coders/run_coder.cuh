// The coder for a tree that is one segment of three stages: a lossy map, a predictor along one axis
// and a packer. A thread takes a *run* of 32 values through all of them in its registers.
#pragma once

#include <new>

#include "warppack/codecs/field/share.cuh"
#include "warppack/engine/cuda/coders/coder.cuh"
#include "warppack/engine/cuda/coders/run_slots.cuh"

namespace warppack::engine::cuda {

/// `with_encoder(visit)` returns `visit(function from bits to {code, holds})`. What does not hold
/// is an exception. A `marker` finds and writes those, and a `patcher` puts them back.
template <class Map, class Word>
concept run_map = requires(const Map map, typename Map::marker marker) {
  map.with_encoder(codecs::field::any_visitor{});
  { map.decode(Word{}) } -> std::same_as<Word>;
  requires Map::marker::scratch_bytes <= sizeof(run_state::map_scratch);
  { marker.section_bytes() } -> std::same_as<u32>;
  { marker.outlier_bytes() } -> std::same_as<u32>;
  requires std::default_initializable<typename Map::patcher>;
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
/// which is whole words. `unpack` sums what it reads, which is none of what was counted before
/// them.
template <class Packer, class Word>
concept run_packer =
    Packer::length == run_length &&
    requires(Packer packer, Word (&run)[run_length], std::byte* memory, codecs::any_reader reader) {
      { packer.section_bytes() } -> std::same_as<u32>;
      packer.measure(simt::block{}, run, memory);
      packer.pack(u32{}, run, memory);
      packer.request(u32{}, memory);
      packer.locate(simt::block{}, memory);
      packer.run_in(u32{}).unpack(reader, run);
    };

/// `image_kernel` encodes with this.
template <class Word, run_map<Word> Map, run_predictor<Word> Predictor, run_packer<Word> Packer>
class run_coder {
  using slots_type = run_slots<Word>;

 public:
  // The stages of pipeline 1, after the root.
  static constexpr u32 predictor_stage = 1;
  static constexpr u32 packer_stage = 2;
  static constexpr u32 exception_stage = 3;
  static constexpr u32 stages = 4;

  using access = general_access;
  static constexpr u32 warps = codecs::max_warps;
  static constexpr u32 encoding_blocks = compiled_tuning.runs.of(sizeof(Word));
  static constexpr u32 decoding_blocks = encoding_blocks;

  WARPPACK_DEVICE static run_state& own_state(tile_state& state) {
    return reinterpret_cast<run_state&>(state);
  }

  /// The slots, and then the staged tile.
  WARPPACK_DEVICE static std::byte* memory_of(tile_state& state) {
    return reinterpret_cast<std::byte*>(&own_state(state) + 1);
  }

  WARPPACK_DEVICE static run_layout layout_of(const encode_job& job) {
    return {job.frame.tiling.tile_elements, sizeof(Word)};
  }

  /// For one thread of an encoder, before its first barrier.
  WARPPACK_DEVICE static void begin(const encode_job& job, tile_state& state) {
    static_assert(sizeof(Map) <= sizeof own_state(state).map);
    new (own_state(state).map) Map(job.buffers.frame + job.frame.header_bytes);
    own_state(state).had_exceptions = false;
  }

  /// Starts copying the box's values into the slots.
  WARPPACK_DEVICE static void request(simt::block block, const encode_job& job, tile_state& state,
                                      const format::tile_box& box) {
    const slots_type slots = slots_of(state);
    slots.for_each_own(block, box, array_of(job),
                       [](auto* slot, auto* element) { simt::copy_async(slot, element); });
    if (const u32 i = box.elements + block.thread(); i < align_up<run_length>(box.elements))
      slots(i) = 0;
  }

  /// Codes the values that were requested. Every thread calls `announce(size, shrinks)` as soon as
  /// that is known. If it shrinks, the whole tile is in the slots once a barrier has followed.
  template <class Announce>
  WARPPACK_DEVICE static void stage(simt::block block, const encode_job& job, tile_state& state,
                                    const format::tile_box& box, Announce&& announce) {
    run_state& staged = own_state(state);
    const u32 count = simt::warp{}.shuffle(box.elements, 0);
    const u32 first = block.thread() * run_length;
    Word run[run_length];
    Predictor predictor;
    typename Map::marker marker(count, memory_of(state) + layout_of(job).staging,
                                staged.map_scratch);
    take_codes(block, state, count, run, predictor, marker);
    const simt::words<4> model = predictor.predict(block, run, staged.scratch[0]);
    if (first + run_length > count) {
      WARPPACK_UNROLL
      for (u32 i = 0; i < run_length; ++i) run[i] = first + i < count ? run[i] : 0;
    }

    Packer packer(count);
    packer.measure(block, run, staged.scratch[1]);
    const codecs::section_place marks{format::directory_bytes(stages), marker.section_bytes()};
    const codecs::section_place packed{end_of(marks) + u32{sizeof model}, packer.section_bytes()};
    const codecs::section_place outliers{end_of(packed), marker.outlier_bytes()};
    const u32 bytes = count * u32{sizeof(Word)};
    const u32 raw_bytes = end_of({format::directory_bytes(1), bytes});
    announce(lesser(end_of(outliers), raw_bytes), end_of(outliers) < raw_bytes);
    if (block.thread() == 0) staged.had_exceptions = marks.size != 0;
    if (end_of(outliers) >= raw_bytes) return;

    std::byte* const tile = memory_of(state);
    if (marks.size != 0) {
      marker.write(block, tile + marks.offset, tile + outliers.offset,
                   [&](u32 i) { return array_of(job)[box.run_at(i).first]; });
      pad(block, tile, marks);
      pad(block, tile, outliers);
    }
    if (block.thread() == 0) {
      simt::store(tile, simt::words<4>{bytes, marks.size, bytes, Predictor::section_size});
      simt::store(tile + 16, simt::words<4>{bytes, packed.size, outliers.size, outliers.size});
      simt::store(tile + end_of(marks), model);
    }
    pad(block, tile, packed);
    packer.pack(block.thread(), run, tile + packed.offset);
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
    const u32 runs_at = packed.offset + packer.section_bytes();
    packer.locate(block, scratch[0]);
    if (packer.section_bytes() != packed.size || !Predictor::is_sound(model)) return false;
    reader.cover(block, packed.offset, runs_at);
    reader.cover(block, end, format::padded(end));
    const bool has_marks = simt::warp{}.ballot(state.stages[0].section_bytes != 0) != 0;
    if (has_marks) {
      // Early, so that they are in the nearest cache when they are wanted.
      codecs::field::cover_section(block, reader, section_of(state, 0));
      codecs::field::cover_section(block, reader, section_of(state, exception_stage));
    }

    Word run[run_length];
    packer.run_in(packed.offset).unpack(reader, run);
    Predictor::restore(block, model, block.thread() * run_length, run, scratch[1]);
    const Map map(job.buffers.frame + job.frame.header_bytes);
    const slots_type slots = slots_of(state);
    typename Map::patcher patcher;
    bool sound = true;
    if (has_marks) {
      sound = patcher.read(reader, section_of(state, 0), section_of(state, exception_stage),
                           simt::warp{}.shuffle(state.box.elements, 0), block.thread(),
                           codecs::field::block_scan{own_state(state).map_scratch});
      put_run(map, patcher, reader, run, slots, block.thread());
    } else {
      put_run(map, {}, reader, run, slots, block.thread());
    }
    simt::warp{}.sync();
    slots.for_each_own(
        block, state.box, array_of(job), []<class Piece>(Piece* slot, Piece* element) {
          constexpr u32 words = sizeof(Piece) / 4;
          simt::store_streaming<words>(reinterpret_cast<std::byte*>(element),
                                       simt::load<words>(reinterpret_cast<std::byte*>(slot)).at);
        });
    return sound;
  }

  // A `run_reader` needs these too.

  WARPPACK_DEVICE static bool sizes_agree(const tile_state& state) {
    const stage_extent* const all = state.stages;
    const stage_extent outliers = all[exception_stage];
    return simt::warp{}.ballot(all[predictor_stage].input_bytes == all[0].input_bytes &&
                               all[predictor_stage].section_bytes == Predictor::section_size &&
                               all[packer_stage].input_bytes == all[0].input_bytes &&
                               outliers.input_bytes == outliers.section_bytes &&
                               (all[0].section_bytes != 0 || outliers.section_bytes == 0)) != 0;
  }

  /// Puts the values of a run of codes in the slots of run `number`.
  template <class Reader>
  WARPPACK_DEVICE static void put_run(const Map& map, const typename Map::patcher& patcher,
                                      const Reader& reader, Word (&run)[run_length],
                                      slots_type slots, u32 number) {
    WARPPACK_UNROLL
    for (Word& word : run) word = map.decode(word);
    patcher.patch_alike(reader, run);
    slots.store_run(number, run);
    patcher.patch_earlier(reader, &slots(number * run_length));
  }

 private:
  /// Waits for the requested values, fills `run` with codes, and has the predictor look at them.
  /// Ends with a barrier.
  WARPPACK_DEVICE static void take_codes(simt::block block, tile_state& state, u32 count,
                                         Word (&run)[run_length], Predictor& predictor,
                                         typename Map::marker& marker) {
    run_state& staged = own_state(state);
    const slots_type slots = slots_of(state);
    const u32 first = block.thread() * run_length;
    const Map map = *reinterpret_cast<const Map*>(staged.map);
    simt::wait_for_copies();
    block.sync();

    const auto take = [&](auto code_of) {
      predictor.look(
          block, [&](u32 i) { return code_of(slots(i)).code; }, count, first, staged.scratch[0]);
      slots.load_run(block.thread(), run);
      bool holds = true;
      WARPPACK_UNROLL
      for (Word& word : run) {
        const auto coded = code_of(word);
        word = coded.code;
        holds &= coded.holds;
      }
      return holds;
    };
    // A field that has exceptions mostly has them in all its tiles.
    if (simt::warp{}.ballot(staged.had_exceptions) == 0 &&
        block.all(map.with_encoder(take) || first >= count)) {
      return;
    }
    map.with_encoder([&](auto code_of) {
      marker.mark(block, code_of, slots);
      return true;
    });
    block.sync();
    take([](Word code) { return ready_code{code}; });
    block.sync();
  }

  struct ready_code {
    Word code;
    bool holds = true;
  };

  WARPPACK_DEVICE static u32 end_of(codecs::section_place section) {
    return section.offset + format::padded(section.size);
  }

  WARPPACK_DEVICE static void pad(simt::block block, std::byte* tile,
                                  codecs::section_place section) {
    if (const u32 at = section.offset + section.size + 4 * block.thread(); at < end_of(section))
      simt::store(tile + at, simt::words<1>{});
  }

  WARPPACK_DEVICE static slots_type slots_of(tile_state& state) {
    return {codecs::field::words_at<Word>(memory_of(state))};
  }

  template <class Job>
  WARPPACK_DEVICE static Word* array_of(const Job& job) {
    return codecs::field::words_at<Word>(const_cast<std::byte*>(job.buffers.values));
  }
};

}  // namespace warppack::engine::cuda
