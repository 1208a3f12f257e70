// The coder for a frame whose one pipeline is `ans` or `float_split > ans`. It calls the same
// device functions as the interpreter, but straight from and to the user's array, so exponents
// exist only in registers.
#pragma once

#include <type_traits>

#include "warppack/codecs/list.cuh"
#include "warppack/engine/cuda/coders/interpreter.cuh"

namespace warppack::codecs::ans {

template <>
inline constexpr u32 unrolled_turns<byte_sink<engine::cuda::run_view>> = 2;
template <class Reader>
inline constexpr u32 unrolled_turns<
    float_split::exponent_sink<float_split::wide_float<2>, engine::cuda::run_view, Reader>> = 2;

}  // namespace warppack::codecs::ans

namespace warppack::engine::cuda {

/// In the place of a `float_split` unit: no split.
struct whole_bytes {
  static constexpr u32 bytes = 1;
};

/// Whether the decoder's scratch is sized for the block's warps, rather than for a full block's.
template <class Access>
concept has_own_rings_only = Access::has_own_rings_only;

template <class Unit, class Access>
struct fused_ans {
  using access = Access;
  static constexpr bool splits = !std::is_same_v<Unit, whole_bytes>;
  static constexpr bool prepares_ahead = true;
  static constexpr u32 encoding_blocks = 3;
  static constexpr bool is_roomy = std::is_same_v<Access, general_access> || Unit::bytes == 8;
  static constexpr u32 decoding_blocks = is_roomy ? 4 : splits || Access::needs_box ? 5 : 6;

  // The stages of pipeline 1.
  static constexpr u32 ans_stage = splits ? 1 : 0;
  static constexpr u32 mantissa_stage = 2;

  WARPPACK_DEVICE static const operation& ans_of(const frame_plan& frame) {
    return frame.operations[1 + ans_stage];
  }

  /// The encoder's shared memory after the scratch: the staging of `ans`, then the mantissas.
  WARPPACK_DEVICE static u32 mantissas_at(const frame_plan& frame) {
    return codecs::ans::staging_layout(ans_of(frame).stage).total_bytes;
  }

  WARPPACK_DEVICE static void prepare(simt::block block, const encode_job& job, tile_state& state,
                                      u64 tile) {
    const operation& ans = ans_of(job.frame);
    const auto values = Access::view(job.frame.tiling, tile, state.next_box, job.buffers.values,
                                     size_of(job.frame.type));
    codecs::ans::prepare_section(block, ans.stage, source_of(values, nullptr),
                                 job.buffers.frame + ans.table_at, scratch_of(state));
  }

  WARPPACK_DEVICE static void stage(simt::block block, const encode_job& job, tile_state& state,
                                    u64 tile) {
    const codecs::device_memory memory{scratch_of(state), staging_of(state)};
    codecs::ans::encode_section<simt::space::shared>(
        block, ans_of(job.frame).stage,
        source_of(view_of(job, state, tile), memory.staging + mantissas_at(job.frame)), memory);
  }

  WARPPACK_DEVICE static void conclude(simt::warp warp, const encode_job& job, tile_state& state,
                                       u64 tile) {
    const auto values = view_of(job, state, tile);
    const codecs::float_split::port_sizes sizes(Unit::bytes, values.size);
    const u32 section =
        codecs::ans::section_bytes(warp, ans_of(job.frame).stage, sizes.units, staging_of(state));
    const u32 size =
        format::directory_bytes(splits ? 3 : 1) + section + format::padded(sizes.mantissa_bytes);
    const bool shrinks = size < format::directory_bytes(1) + format::padded(values.size);
    if (warp.lane() == 0) {
      state.entry.place.pipeline = shrinks ? 1 : 0;
      state.stages[0] = {values.size, shrinks ? 0 : values.size, 0};
      if (shrinks) state.stages[ans_stage] = {sizes.units, section, 0};
      if (splits) state.stages[mantissa_stage] = {sizes.mantissa_bytes, sizes.mantissa_bytes, 0};
    }
  }

  template <class Writer>
  WARPPACK_DEVICE static void emit(simt::block block, const encode_job& job, tile_state& state,
                                   u64 tile, u32 pipeline, Writer& writer) {
    if (pipeline == 0) {
      return writer.copy(block, state.stages[0].section_at, view_of(job, state, tile));
    }
    const stage_extent symbols = state.stages[ans_stage];
    codecs::ans::emit_section(block, ans_of(job.frame).stage, symbols.input_bytes,
                              staging_of(state), writer, symbols.section_at);
    if constexpr (splits) {
      const stage_extent mantissas = state.stages[mantissa_stage];
      writer.copy(
          block, mantissas.section_at,
          simt::flat_view{staging_of(state) + mantissas_at(job.frame), mantissas.section_bytes});
    }
  }

  template <class Reader>
  WARPPACK_DEVICE static bool decode(simt::block block, const decode_job& job, tile_state& state,
                                     u64 tile, u32 pipeline, Reader& reader) {
    const auto values = view_of(job, state, tile);
    if (pipeline == 0) {
      if (state.stages[0].section_bytes != values.size) return false;
      codecs::store::restore(block, reader, state.stages[0].section_at, values);
      return true;
    }

    const simt::warp warp;
    const operation& ans = ans_of(job.frame);
    const codecs::section_place section{format::directory_bytes(splits ? 3 : 1),
                                        warp.shuffle(state.stages[ans_stage].section_bytes, 0)};
    const auto decode_into = [&](auto sink) {
      const u32 rings = has_own_rings_only<Access> ? simt::warp_count(block) : codecs::max_warps;
      return codecs::ans::decode_section(block, ans.stage, reader, section.offset, section.size,
                                         job.buffers.frame + ans.table_at, scratch_of(state), rings,
                                         sink);
    };
    using view = std::remove_const_t<decltype(values)>;
    if constexpr (splits) {
      const codecs::float_split::port_sizes sizes(Unit::bytes, values.size);
      const stage_extent mantissas = state.stages[mantissa_stage];
      const bool agrees = state.stages[0].section_bytes == 0 &&
                          state.stages[ans_stage].input_bytes == sizes.units &&
                          mantissas.input_bytes == sizes.mantissa_bytes &&
                          mantissas.section_bytes == sizes.mantissa_bytes;
      if (warp.ballot(agrees) == 0) return false;
      const u32 start = section.offset + format::padded(section.size);
      reader.cover(block, start + sizes.mantissa_bytes,
                   start + format::padded(sizes.mantissa_bytes));
      return decode_into(
          codecs::float_split::exponent_sink<Unit, view, Reader>{values, reader, start});
    } else {
      return decode_into(codecs::ans::byte_sink<view>{values});
    }
  }

  template <class Job>
  WARPPACK_DEVICE static auto view_of(const Job& job, const tile_state& state, u64 tile) {
    return Access::view(job.frame.tiling, tile, state.box, job.buffers.values,
                        size_of(job.frame.type));
  }

  WARPPACK_DEVICE static std::byte* staging_of(tile_state& state) {
    return scratch_of(state) + sizeof(codecs::ans::encode_scratch);
  }

  template <class View>
  WARPPACK_DEVICE static auto source_of(const View& values, [[maybe_unused]] std::byte* mantissas) {
    if constexpr (splits) {
      return codecs::float_split::exponent_source<Unit, View>{values, mantissas};
    } else {
      return codecs::ans::byte_source<View>{values};
    }
  }
};

}  // namespace warppack::engine::cuda
