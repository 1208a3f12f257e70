// The decoding kernel for mixed frames. Its blocks have two roles. The first few, which have
// arenas, share out the tiles that need a block and interpret them. All others give each of their
// warps one tile, as the light kernel does. So a slow tree on the list costs the tiles that did not
// take it next to nothing.
#pragma once

#include "warppack/engine/cuda/coders/solo_coder.cuh"
#include "warppack/engine/cuda/coders/with_coder.cuh"
#include "warppack/engine/cuda/kernels/decode_kernel.cuh"
#include "warppack/engine/cuda/light/kernel.cuh"
#include "warppack/engine/cuda/mixed/plan.hpp"
#include "warppack/simt/team.cuh"

namespace warppack::engine::cuda {

/// One tile, with what a job has.
struct mixed_task {
  const tile_plan& frame;
  const operation* operations;
  const warp_plan& warps;
  const decode_buffers& buffers;
  status* outcome;
  arena_place arena;
  u64 tile;
};

/// The tasks of a single frame: one for each tile, or one if it has none.
struct own_tasks {
  using job_type = mixed_job;

  WARPPACK_DEVICE static u64 count(const mixed_job& job) {
    return greater<u64>(job.frame.tiling.tile_count, 1);
  }

  WARPPACK_DEVICE static mixed_task at(const mixed_job& job, u64 task) {
    return {job.frame, job.frame.operations, job.warps, job.buffers, job.outcome, job.arena, task};
  }

  /// `at`, for lanes that each ask for another task.
  WARPPACK_DEVICE static mixed_task of_lane(const mixed_job& job, u64 task) {
    return at(job, task);
  }
};

/// A mixed frame is aligned, whatever its array.
template <class Access>
struct for_one_warp : Access {
  static constexpr auto frame_alignment = simt::alignment::natural;
};

/// A `run_view` would ask for loops that need more registers than this kernel can spare.
template <>
struct for_one_warp<linear_access> : linear_access {
  template <class... Place>
  WARPPACK_DEVICE static simt::flat_view view(const Place&... place) {
    return linear_access::view(place...);
  }
};

/// `Word` is that of the light tiles.
template <class Word, class Tasks, class Entry = hot::mixed_entry>
struct mixed_kernel;

template <class Word, class Tasks, u8 Root, u8 Entropy, u8 Solo, class Others>
struct mixed_kernel<Word, Tasks, mixed<spine<Root, Entropy>, Solo, Others>> {
  using job_type = typename Tasks::job_type;
  static constexpr u32 max_threads = codecs::max_warps * simt::warp_size;
  static constexpr u32 min_blocks = compiled_tuning.mixed_decoder.of(sizeof(Word));

  WARPPACK_DEVICE static void run(const job_type& job) {
    const simt::block block;
    const u32 interpreters = block.grid_size() - warp_blocks(Tasks::count(job));
    if (block.index() < interpreters) return interpret_share(block, job, interpreters);
    const u64 task =
        u64{block.index() - interpreters} * codecs::max_warps + simt::warp_index(block);
    if (task < Tasks::count(job)) restore_by_warp(Tasks::at(job, task));
  }

 private:
  using entropy = typename device_half<Entropy>::symbol_form;
  template <u32 Bytes>
  using symbol_map = typename device_half<Root>::template symbol_map<Bytes>;

  WARPPACK_DEVICE static std::byte* memory_of_warp() {
    const simt::block block;
    return block.shared_memory() + simt::warp_index(block) * mixed_warp_bytes(sizeof(Word));
  }

  /// Every decoder refuses a pipeline that the frame lacks.
  WARPPACK_DEVICE static tile_kind kind_of(const mixed_task& own) {
    const auto stored = static_cast<u32>(own.buffers.frame[index_entry_at(own.frame, own.tile)]);
    return own.warps.kinds.of_pipeline[lesser(stored, format::max_pipelines)];
  }

  WARPPACK_DEVICE static bool needs_block(const mixed_task& own) {
    return own.tile < own.frame.tiling.tile_count &&
           own.buffers.frame_bytes >= own.frame.first_tile_at &&
           kind_of(own) == tile_kind::for_block;
  }

  /// The share is every `step`th task. Its lanes look at one each, and all warps find the same.
  WARPPACK_DEVICE static void interpret_share(simt::block block, const job_type& job, u32 step) {
    const simt::warp warp;
    WARPPACK_NO_UNROLL
    for (u64 first = block.index(); first < Tasks::count(job); first += simt::warp_size * step) {
      const u64 task = first + warp.lane() * step;
      u32 found = warp.ballot(task < Tasks::count(job) && needs_block(Tasks::of_lane(job, task)));
      WARPPACK_NO_UNROLL
      for (; found != 0; found &= found - 1) {
        const mixed_task own = Tasks::at(job, first + first_of(found) * step);
        decode_kernel<segment_coder<called_codecs<Others>>>::restore_tile(block, own, own.tile);
      }
    }
  }

  /// Tile 0's warp also checks the header.
  WARPPACK_DEVICE static void restore_by_warp(const mixed_task& own) {
    const struct {
      const light_plan& frame;
      const decode_buffers& buffers;
      status* outcome;
    } light{own.warps.light, own.buffers, own.outcome};
    if (!begin_light_task(light, own.tile)) return;
    const auto kind =
        static_cast<tile_kind>(simt::warp{}.shuffle(static_cast<u32>(kind_of(own)), 0));
    if (kind == tile_kind::light)
      return restore_light_tile<Word>(light, own.tile, memory_of_warp());
    if (kind == tile_kind::solo) return restore<solo_coder<device_half<Solo>, pitched_access>>(own);
    if (restore_streamed<typename entropy::plain>(own, kind)) return;
    if constexpr (sizeof(Word) < 8) {
      if (restore_streamed<symbol_map<2>>(own, kind)) return;
      if (restore_streamed<symbol_map<4>>(own, kind)) return;
    }
    restore_streamed<symbol_map<8>>(own, kind);
  }

  /// Tells whether the tile is of that map's kinds.
  template <class Map>
  WARPPACK_DEVICE static bool restore_streamed(const mixed_task& own, tile_kind kind) {
    if (kind == streamed_kind(Map::unit_bytes, access_kind::linear)) {
      restore<streamed_coder<Map, entropy, for_one_warp<linear_access>>>(own);
    } else if (kind == streamed_kind(Map::unit_bytes, access_kind::pitched)) {
      restore<streamed_coder<Map, entropy, for_one_warp<pitched_access>>>(own);
    } else if constexpr (streams_any_box(sizeof(Word), !std::is_same_v<Tasks, own_tasks>)) {
      if (kind != streamed_kind(Map::unit_bytes, access_kind::general)) return false;
      restore<streamed_coder<Map, entropy, for_one_warp<general_access>>>(own);
    } else {
      return false;
    }
    return true;
  }

  template <class Coder>
  WARPPACK_DEVICE static void restore(const mixed_task& own) {
    decode_kernel<Coder>::restore_tile(simt::team<1, 1, false>{0, simt::warp{}.lane()}, own,
                                       *reinterpret_cast<tile_state*>(memory_of_warp()), own.tile);
  }
};

}  // namespace warppack::engine::cuda
