// The coder that runs any plan. A tile's streams lie in an arena, in shared memory if it fits and
// else in the workspace, and the block runs one operation after another over them.
#pragma once

#include <type_traits>

#include "warppack/engine/cuda/coders/nulls.cuh"
#include "warppack/engine/cuda/coders/repertoire.cuh"
#include "warppack/engine/cuda/coders/stage_best.cuh"
#include "warppack/engine/cuda/coders/tile_view.cuh"
#include "warppack/engine/cuda/kernels/kernel_job.hpp"

namespace warppack::engine::cuda {

template <class Codec>
concept has_shared_table = requires { &Codec::make_table; };
static_assert(
    has_shared_table<codecs::ans::device>);  // nvcc and host compilers differ on such tests.

template <class Codec>
concept stages_its_section = Codec::stages_its_section;

WARPPACK_DEVICE std::byte* scratch_of(tile_state& state) {
  return reinterpret_cast<std::byte*>(&state + 1);
}

template <class Repertoire>
class basic_interpreter {
 public:
  using access = general_access;
  static constexpr bool prepares_ahead = false;
  static constexpr u32 encoding_blocks = Repertoire::encoding_blocks;
  static constexpr u32 decoding_blocks = 4;

  /// Stages the tile with the pipeline that its search ends on.
  WARPPACK_DEVICE static void stage(simt::block block, const encode_job& job, tile_state& state,
                                    u64 tile) {
    if (Repertoire::needs_shared_arena) prefetch(block, job, tile + block.grid_size() / 4);
    bool is_loaded = false;
    stage_best<!Repertoire::needs_shared_arena>(
        block, job, state, tile, [&](u32 pipeline, bool is_new_box) {
          is_loaded &= !is_new_box;
          return run<false>(block, job, state, job.frame.plans[pipeline], is_loaded);
        });
  }

  WARPPACK_DEVICE static void conclude(simt::warp, const encode_job&, tile_state&, u64 /*tile*/) {}

  template <class Writer>
  WARPPACK_DEVICE static void emit(simt::block block, const encode_job& job, tile_state& state,
                                   u64 /*tile*/, u32 pipeline, Writer& writer) {
    const plan chosen = job.frame.plans[pipeline];
    std::byte* const arena = arena_of(block, job.arena, state, job.frame.encode_scratch);
    for (u32 index = 0; index < chosen.count; ++index) {
      const operation& self = job.frame.at(chosen, index);
      const codecs::step work = step_of(job, state, chosen, index, arena);
      const codecs::section_place section = section_of(state, index);
      std::byte* const staging = arena + self.staging_at;
      bool is_written = false;
      Repertoire::with_codec(self.stage.codec, [&](auto codec) {
        if constexpr (!stages_its_section<decltype(codec)>) {
          codec.emit(block, work, staging, writer, section);
          is_written = true;
        }
      });
      if (!is_written) writer.copy(block, section.offset, simt::flat_view{staging, section.size});
    }
  }

  /// Runs a pipeline on the state's box, which adds it to the counters of each stage that has a
  /// shared table. Without such stages, it returns the size or `refused`.
  WARPPACK_DEVICE static u32 survey(simt::block block, const encode_job& job, tile_state& state,
                                    u32 pipeline) {
    bool is_loaded = false;
    return run<true>(block, job, state, job.frame.plans[pipeline], is_loaded);
  }

  template <class Reader>
  WARPPACK_DEVICE static bool decode(simt::block block, const decode_job& job, tile_state& state,
                                     u64 /*tile*/, u32 pipeline, Reader& reader) {
    const frame_plan& frame = job.frame;
    const plan chosen = frame.plans[pipeline];
    std::byte* const arena = arena_of(block, job.arena, state, frame.decode_scratch);
    for (u32 index = chosen.count; index-- > 0;) {
      const codecs::step work = step_of(job, state, chosen, index, arena);
      bool sound = false;
      Repertoire::with_codec(work.stage->codec, [&](auto codec) {
        sound = codec.decode(block, work, reader, section_of(state, index), scratch_of(state));
      });
      if (!block.all(sound)) return false;
    }
    if (job.arena.roots_in_place) return true;
    if (frame.nullable) {
      zero_nulls(block, {arena, state.box.elements, size_of(frame.type)},
                 validity_in(frame, arena));
      block.sync();
      scatter(block, validity_in(frame, arena), {job.buffers.validity, state.box, 1});
    }
    scatter(block, arena, {job.buffers.values, state.box, size_of(frame.type)});
    return true;
  }

 private:
  /// For the block that will soon take this tile.
  WARPPACK_DEVICE static void prefetch(simt::block block, const encode_job& job, u64 tile) {
    const format::tiling& tiling = job.frame.tiling;
    if (!tiling.linear || tile >= tiling.tile_count) return;
    const format::element_run run = tiling.linear_run(tile);
    const u32 width = size_of(job.frame.type);
    for (u32 offset = 128 * block.thread(); offset < run.count * width;
         offset += 128 * block.size()) {
      simt::prefetch(job.buffers.values + run.first * width + offset);
    }
  }

  WARPPACK_DEVICE static std::byte* arena_of(simt::block block, arena_place arena,
                                             tile_state& state, u32 scratch_bytes) {
    return !Repertoire::needs_shared_arena && arena.workspace != nullptr
               ? arena.workspace + u64{block.index()} * arena.bytes
               : scratch_of(state) + scratch_bytes;
  }

  WARPPACK_DEVICE static codecs::section_place section_of(const tile_state& state, u32 index) {
    return {state.stages[index].section_at, state.stages[index].section_bytes};
  }

  template <class Job>
  WARPPACK_DEVICE static codecs::step step_of(const Job& job, const tile_state& state, plan chosen,
                                              u32 index, std::byte* arena) {
    const u64 origin = state.box.origin * size_of(job.frame.type);
    std::byte* const values = !Repertoire::needs_shared_arena && job.arena.roots_in_place
                                  ? const_cast<std::byte*>(job.buffers.values) + origin
                                  : arena;
    constexpr auto layout =
        std::is_same_v<Job, encode_job> ? arena_layout::overlaid : arena_layout::apart;
    return make_step<layout>(job.frame, chosen, index, state.stages, arena, values,
                             job.buffers.frame, state.box);
  }

  WARPPACK_DEVICE static void gather(simt::block block, const box_view& from, std::byte* to,
                                     bool to_shared) {
    u32 offset = 16 * block.thread();
    if (const box_view::byte_run run = from.run_at(0); to_shared && is_aligned(run.first, 16)) {
      for (; offset + 16 <= run.count; offset += 16 * block.size())
        simt::copy_16_async(to + offset, run.first + offset);
    }
    for (; offset < from.size; offset += 16 * block.size()) {
      const box_view::byte_run run = from.run_at(offset);
      if (to_shared && run.count >= 16 && is_aligned(run.first, 16)) {
        simt::copy_16_async(to + offset, run.first);
      } else {
        simt::store(to + offset, simt::load_clipped<4>(from, offset));
      }
    }
  }

  WARPPACK_DEVICE static void scatter(simt::block block, std::byte* from, const box_view& to) {
    const simt::flat_view tile{from, to.size};
    for (u32 offset = 16 * block.thread(); offset < to.size; offset += 16 * block.size()) {
      simt::store_clipped(to, offset, simt::load_clipped<4>(tile, offset));
    }
  }

  /// Brings the tile into the arena, and fills its nulls. Ends with a barrier.
  WARPPACK_DEVICE static void load(simt::block block, const encode_job& job, tile_state& state) {
    const frame_plan& frame = job.frame;
    if (job.arena.roots_in_place) return block.sync();
    const u32 element_bytes = size_of(frame.type);
    const bool in_shared = job.arena.workspace == nullptr;
    std::byte* const values = arena_of(block, job.arena, state, frame.encode_scratch);
    gather(block, {job.buffers.values, state.box, element_bytes}, values, in_shared);
    if (frame.nullable) {
      gather(block, {job.buffers.validity, state.box, 1}, validity_in(frame, values), in_shared);
    }
    simt::wait_for_copies();
    block.sync();
    if (!frame.nullable) return;

    fill_nulls(block, {values, state.box.elements, element_bytes}, validity_in(frame, values));
    block.sync();
  }

  /// Runs a plan forwards, and returns the tile's size or `refused`. It loads the tile unless that
  /// is still whole in the arena. A survey leaves out stages with shared tables.
  template <bool Surveying>
  WARPPACK_DEVICE static u32 run(simt::block block, const encode_job& job, tile_state& state,
                                 plan chosen, bool& is_loaded) {
    const frame_plan& frame = job.frame;
    if (!is_loaded) load(block, job, state);
    is_loaded = true;
    std::byte* const arena = arena_of(block, job.arena, state, frame.encode_scratch);
    if (block.thread() == 0) {
      state.stages[0].input_bytes = state.box.elements * size_of(frame.type);
      if (frame.nullable) state.stages[chosen.validity_root].input_bytes = state.box.elements;
    }
    block.sync();

    u32 size = format::directory_bytes(chosen.count);
    for (u32 index = 0; index < chosen.count; ++index) {
      const operation& self = frame.at(chosen, index);
      codecs::step work = step_of(job, state, chosen, index, arena);
      u32 section = 0;
      Repertoire::with_codec(self.stage.codec, [&](auto codec) {
        if constexpr (Surveying && has_shared_table<decltype(codec)>) {
          if (self.has_table) {
            codec.survey(block, work, scratch_of(state), job.counters + self.counters_at);
          }
        } else {
          section = Repertoire::template encode<decltype(codec)>(
              block, work, {scratch_of(state), arena + self.staging_at});
        }
      });
      if (self.in_place && (index == 0 || index == chosen.validity_root)) is_loaded = false;
      block.sync();  // All threads have read the extents that are about to change.
      if (section == codecs::refused) return section;
      size += format::padded(section);
      if (block.thread() == 0) {
        state.stages[index].section_bytes = section;
        WARPPACK_UNROLL
        for (u32 port = 0; port < format::max_ports; ++port) {
          if (port < self.port_count)
            state.stages[index + self.ports[port]].input_bytes = work.ports[port].size;
        }
      }
      block.sync();
    }
    return size;
  }
};

using interpreter = basic_interpreter<all_codecs>;

}  // namespace warppack::engine::cuda
