// The coder for `quantize > lorenzo(axes=1) > planes`. A thread takes a group of 32 values through
// all three in its registers. Shared memory only turns a warp's rows into its lanes' groups.
#pragma once

#include "warppack/codecs/planes/group.cuh"
#include "warppack/engine/cuda/coders/fused_field.cuh"

namespace warppack::engine::cuda {

/// A tile's elements in padded groups.
template <class Word>
struct group_slots {
  static constexpr u32 size = codecs::planes::group_elements;
  static constexpr u32 pitch = planes_layout::pitch(sizeof(Word)) / sizeof(Word);
  static constexpr u32 per_vector = 16 / sizeof(Word);

  struct alignas(16) vector {
    Word at[per_vector];
  };

  Word* words;

  WARPPACK_DEVICE Word& operator()(u32 i) const { return words[i + i / size * (pitch - size)]; }

  WARPPACK_DEVICE vector* vectors_of(u32 group) const {
    return reinterpret_cast<vector*>(words + group * pitch);
  }

  /// Calls `move(slot, element of the array)` for the elements of the caller's warp's groups, with
  /// pointers to vectors where a run allows that, and else to words.
  template <class Move>
  WARPPACK_DEVICE void for_each_own(simt::block block, const format::tile_box& box, Word* array,
                                    Move move) const {
    const simt::warp warp;
    u32 begin = simt::warp_index(block) * simt::warp_size * size;
    const u32 end = lesser(begin + simt::warp_size * size, box.elements);
    WARPPACK_NO_UNROLL
    while (begin < end) {
      const format::element_run run = box.run_at(begin);
      const u32 count = lesser(run.count, end - begin);
      if (is_aligned(array + run.first, 16) && (begin | count) % per_vector == 0) {
        move_run<vector>(warp, begin, count, array + run.first, move);
      } else {
        move_run<Word>(warp, begin, count, array + run.first, move);
      }
      begin += count;
    }
  }

 private:
  template <class Piece, class Move>
  WARPPACK_DEVICE void move_run(simt::warp warp, u32 begin, u32 count, Word* run, Move move) const {
    constexpr u32 each = std::is_same_v<Piece, Word> ? 1 : per_vector;
    constexpr u32 batch = 4;
    Word* slot = &(*this)(begin + each * warp.lane());
    run += each * warp.lane();
    const auto move_row = [&](u32 row) {
      move(reinterpret_cast<Piece*>(slot + row * each * pitch),
           reinterpret_cast<Piece*>(run + row * each * size));
    };
    WARPPACK_NO_UNROLL
    for (; count >= batch * each * size; count -= batch * each * size) {
      WARPPACK_UNROLL
      for (u32 row = 0; row < batch; ++row) move_row(row);
      slot += batch * each * pitch;
      run += batch * each * size;
    }
    WARPPACK_UNROLL
    for (u32 row = 0; row < batch; ++row) {
      if (each * (row * size + warp.lane()) < count) move_row(row);
    }
  }
};

/// Replaces a tile's values with their codes, exceptions and all.
template <class Levels, class Slots>
WARPPACK_DEVICE_COLD bool code_with_exceptions(Levels levels, codecs::quantize::masks marked,
                                               Slots slots) {
  const bool any = codecs::quantize::find_even_codes<4>({}, levels, marked, slots, slots);
  if (any) codecs::quantize::settle_exceptions<typename Levels::word, true>({}, marked, slots);
  return any;
}

template <class Word>
struct fused_planes : fused_field<Word, 4> {
  using base = fused_field<Word, 4>;
  using slots_type = group_slots<Word>;
  static constexpr u32 group_size = slots_type::size;
  static constexpr u32 encoding_blocks = sizeof(Word) == 4 ? 4 : 2;
  static constexpr u32 decoding_blocks = encoding_blocks;

  WARPPACK_DEVICE static std::byte* masks_of(const encode_job& job, tile_state& state) {
    return base::memory_of(state) +
           planes_layout(job.frame.tiling.tile_elements, sizeof(Word)).masks;
  }

  WARPPACK_DEVICE static slots_type slots_of(tile_state& state) {
    return {codecs::field::words_at<Word>(base::memory_of(state))};
  }

  /// Starts copying the next box's values into the slots.
  WARPPACK_DEVICE static void request(simt::block block, const encode_job& job, tile_state& state) {
    const slots_type slots = slots_of(state);
    const u32 count = state.next_box.elements;
    slots.for_each_own(block, state.next_box, base::array_of(job),
                       [](auto* slot, auto* element) { simt::copy_async(slot, element); });
    if (const u32 i = count + block.thread(); i < align_up<group_size>(count)) slots(i) = 0;
  }

  struct staged_tile {
    codecs::lorenzo::model model;
    u32 section_bytes;
    bool has_exceptions;
  };

  /// Codes the `count` values that were requested, and leaves the section of `planes` in the slots.
  /// Every thread calls `announce(staged_tile)` as soon as that is known.
  template <class Announce>
  WARPPACK_DEVICE static void stage(simt::block block, const encode_job& job, tile_state& state,
                                    u32 count, Announce&& announce) {
    field_state& staged = base::field_of(state);
    const slots_type slots = slots_of(state);
    const u32 first = block.thread() * group_size;
    const typename base::levels levels(base::bound_of(job));
    simt::wait_for_copies();
    block.sync();

    own_codes own;
    const auto gather = [&]<bool HasSmallFills>(std::bool_constant<HasSmallFills>) {
      return own.gather(block, slots, count, staged.scratch[0],
                        [&](Word bits) { return levels.template encode<HasSmallFills>(bits); });
    };
    const bool holds =
        levels.has_small_fills() ? gather(std::true_type{}) : gather(std::false_type{});
    bool has_exceptions = false;
    if (!block.all(holds || first >= count)) {
      has_exceptions = code_with_exceptions(levels, {masks_of(job, state), count}, slots);
      own.gather(block, slots, count, staged.scratch[0],
                 [](Word code) { return codecs::quantize::coded<Word>{code, true}; });
      block.sync();
    }
    const u32 order = codecs::lorenzo::cheapest<3>(block, staged.scratch[0]);
    own.take_differences(order);
    if (first + group_size > count) {
      WARPPACK_UNROLL
      for (u32 i = 0; i < group_size; ++i) own.group[i] = first + i < count ? own.group[i] : 0;
    }

    const u32 width = codecs::planes::fold_group(own.group);
    const simt::prefix placed =
        simt::exclusive_sum(block, codecs::field::words_at<u32>(staged.scratch[1]), width);
    announce(staged_tile{{own.anchor, order},
                         codecs::planes::width_bytes(count) + 4 * placed.total,
                         has_exceptions});
    std::byte* const section = base::memory_of(state);
    u32* const planes = codecs::field::words_at<u32>(section + codecs::planes::width_bytes(count));
    if (block.thread() < codecs::planes::width_bytes(count)) {
      section[block.thread()] = static_cast<std::byte>(width);
    }
    if (block.thread() < 3) planes[placed.total + block.thread()] = 0;
    codecs::planes::pack_group(own.group, width, planes + placed.before);
  }

  WARPPACK_DEVICE static void conclude(simt::warp warp, const encode_job& job, tile_state& state,
                                       u64 /*tile*/) {
    base::choose_pipeline(warp, job, state, masks_of(job, state));
  }

  template <class Writer>
  WARPPACK_DEVICE static void emit(simt::block block, const encode_job& job, tile_state& state,
                                   u64 /*tile*/, u32 pipeline, Writer& writer) {
    base::emit_shared_parts(block, job, state, pipeline, masks_of(job, state), writer);
    if (pipeline == 0) return;
    const stage_extent section = state.stages[base::residual_stage];
    WARPPACK_NO_UNROLL
    for (u32 at = 16 * block.thread(); at < section.section_bytes; at += 16 * block.size()) {
      writer.write(section.section_at + at, simt::load<4>(base::memory_of(state) + at));
    }
  }

  template <class Reader>
  WARPPACK_DEVICE static bool decode(simt::block block, const decode_job& job, tile_state& state,
                                     u64 /*tile*/, u32 pipeline, Reader& reader) {
    if (pipeline == 0) return base::decode_raw(block, job, state, reader);
    const u32 count = simt::warp{}.shuffle(state.box.elements, 0);
    const u32 first = block.thread() * group_size;
    const codecs::section_place section = base::section_of(state, base::residual_stage);
    const u32 planes_at = section.offset + codecs::planes::width_bytes(count);
    const u32 end = section.offset + section.size;
    if (!base::sizes_agree(state) || planes_at > end) return false;

    auto& scratch = base::field_of(state).scratch;
    const u32 width =
        first < count ? static_cast<u32>(reader.tile[section.offset + block.thread()]) : 0;
    // The planes are wanted right after the scan.
    for (u32 at = planes_at + 128 * block.thread(); at < end; at += 128 * block.size()) {
      simt::prefetch(reader.tile + at);
    }
    auto model = codecs::lorenzo::read_model(block, reader, section.offset - 16);
    const simt::prefix placed = simt::exclusive_sum(block, codecs::field::words_at<u32>(scratch[0]),
                                                    width <= 8 * sizeof(Word) ? width : 1 << 20);
    if (planes_at + 4 * placed.total != end || model.orders >= codecs::lorenzo::combinations) {
      return false;
    }
    reader.cover(block, section.offset, planes_at);
    reader.cover(block, end, format::padded(end));

    Word group[group_size];
    codecs::planes::unpack_group(reader, planes_at + 4 * placed.before, width, group);
    const u32 order = model.along_x();
    Word once = 0;
    Word twice = 0;
    if (order == 2) {
      WARPPACK_UNROLL
      for (const Word residual : group) twice += once += residual;
    } else if (order == 1) {
      WARPPACK_UNROLL
      for (Word& word : group) word = once += word;
    }
    codecs::lorenzo::running_state<Word> at(block, scratch[1], model, first, first + group_size,
                                            once, twice);
    if (order == 2) {
      Word sum = 0;
      WARPPACK_UNROLL
      for (Word& word : group) word = sum += at.slope += word;
    }

    const typename base::levels levels(base::bound_of(job));
    const slots_type slots = slots_of(state);
    WARPPACK_UNROLL
    for (u32 i = 0; i < group_size; i += slots_type::per_vector) {
      typename slots_type::vector values;
      WARPPACK_UNROLL
      for (u32 k = 0; k < slots_type::per_vector; ++k) {
        values.at[k] = levels.decode(at.value + group[i + k]);
      }
      slots.vectors_of(block.thread())[i / slots_type::per_vector] = values;
    }
    simt::warp{}.sync();
    slots.for_each_own(
        block, state.box, base::array_of(job), []<class Piece>(Piece* slot, Piece* element) {
          constexpr u32 words = sizeof(Piece) / 4;
          simt::store_streaming<words>(reinterpret_cast<std::byte*>(element),
                                       simt::load<words>(reinterpret_cast<std::byte*>(slot)).at);
        });
    return base::restore_exceptions(block, job, state, base::outlier_stage, reader);
  }

 private:
  /// All that a thread takes from the slots.
  struct own_codes {
    Word group[group_size];
    Word anchor;
    Word before;  ///< The code before the group, and how much that rose.
    Word slope;

    /// Also shares the costs of the thread's samples. Tells whether `code_of` held for the group.
    template <class CodeOf>
    WARPPACK_DEVICE bool gather(simt::block block, slots_type slots, u32 count, std::byte* scratch,
                                CodeOf code_of) {
      const auto code_at = [&](u32 i) { return code_of(slots(i)).code; };
      anchor = code_at(0);
      u32 costs[2] = {};
      WARPPACK_NO_UNROLL
      for (u32 sample = block.thread(); sample < codecs::lorenzo::sample_size;
           sample += block.size()) {
        Word residuals[3];
        codecs::lorenzo::residuals_along_x(code_at, codecs::lorenzo::sample_position(sample, count),
                                           anchor, residuals);
        WARPPACK_UNROLL
        for (u32 i = 0; i < 3; ++i) {
          costs[i / 2] += codecs::lorenzo::cost_of(residuals[i]) << 16 * (i % 2);
        }
      }
      codecs::lorenzo::share_costs(block, costs, scratch);

      const u32 first = block.thread() * group_size;
      before = code_at(greater(first, 1U) - 1);
      slope = before - code_at(greater(first, 2U) - 2);
      bool holds = true;
      WARPPACK_UNROLL
      for (u32 i = 0; i < group_size; i += slots_type::per_vector) {
        const auto loaded = slots.vectors_of(block.thread())[i / slots_type::per_vector];
        WARPPACK_UNROLL
        for (u32 k = 0; k < slots_type::per_vector; ++k) {
          const auto coded = code_of(loaded.at[k]);
          group[i + k] = coded.code;
          holds &= coded.holds;
        }
      }
      return holds;
    }

    WARPPACK_DEVICE void take_differences(u32 order) {
      const auto once = [&](Word last) {
        WARPPACK_UNROLL
        for (u32 i = group_size; i-- > 0;) group[i] -= i == 0 ? last : group[i - 1];
      };
      if (order == 0) {
        WARPPACK_UNROLL
        for (Word& code : group) code -= anchor;
      } else {
        once(before);
        if (order == 2) once(slope);
      }
    }
  };
};

}  // namespace warppack::engine::cuda
