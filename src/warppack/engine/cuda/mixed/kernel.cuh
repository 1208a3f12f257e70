// The decoding kernel for mixed frames. A block has a share of the tiles. Each warp first decodes
// those of its own that a warp can, with no barrier, and the block then interprets the rest. So a
// slow tree on the list costs the tiles that did not take it next to nothing.
//
// Each kind of tile has a loop of its own. In a common one, ptxas spills within the decoders.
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
};

/// A warp's entropy decoder has its scratch to itself.
template <class Access>
struct for_one_warp : Access {
  static constexpr bool has_own_rings_only = true;
};

/// `Word` is that of the light tiles.
template <class Word, class Tasks, class Entry = hot::mixed_entry>
struct mixed_kernel;

template <class Word, class Tasks, u8 Root, u8 Entropy, u8 Solo, u8... Ids>
struct mixed_kernel<Word, Tasks, mixed<spine<Root, Entropy>, Solo, any_tree_of<Ids...>>> {
  using job_type = typename Tasks::job_type;
  static constexpr u32 max_threads = codecs::max_warps * simt::warp_size;
  static constexpr u32 min_blocks = compiled_tuning.mixed_decoder.of(sizeof(Word));

  WARPPACK_DEVICE static void run(const job_type& job) {
    const simt::block block;
    const u32 kinds = restore_light_tiles(job);
    restore_streamed<typename entropy::plain>(job, kinds);
    if constexpr (sizeof(Word) < 8) {
      restore_streamed<symbol_map<2>>(job, kinds);
      restore_streamed<symbol_map<4>>(job, kinds);
    }
    restore_streamed<symbol_map<8>>(job, kinds);
    restore_by_warps<solo_coder<device_half<Solo>, pitched_access>>(job, kinds, tile_kind::solo);

    if (block.all(!has(kinds, tile_kind::for_block))) return;
    for_each_task(job, 0, 1, [&](const mixed_task& own) {
      if (has_tile(own) && kind_of(own) == tile_kind::for_block)
        decode_kernel<segment_coder<called_codecs<Ids...>>>::restore_tile(block, own, own.tile);
    });
  }

 private:
  using entropy = typename device_half<Entropy>::symbol_form;
  template <u32 Bytes>
  using symbol_map = typename device_half<Root>::template symbol_map<Bytes>;

  /// Every `step`th of the block's. Where there are enough, four in a row are neighbours.
  template <class Visit>
  WARPPACK_DEVICE static void for_each_task(const job_type& job, u32 first, u32 step, Visit visit) {
    const simt::block block;
    WARPPACK_NO_UNROLL
    for (u32 number = first;; number += step) {
      const u32 shift = Tasks::count(job) >= u64{codecs::max_warps} * block.grid_size() ? 2 : 0;
      const u64 task = ((u64{number >> shift} * block.grid_size() + block.index()) << shift) +
                       (number & ((1U << shift) - 1));
      if (task >= Tasks::count(job)) return;
      visit(Tasks::at(job, task));
    }
  }

  template <class Visit>
  WARPPACK_DEVICE static void for_each_of_warp(const job_type& job, Visit visit) {
    for_each_task(job, simt::warp_index(simt::block{}), codecs::max_warps, visit);
  }

  WARPPACK_DEVICE static std::byte* memory_of_warp() {
    const simt::block block;
    return block.shared_memory() + simt::warp_index(block) * mixed_warp_bytes(sizeof(Word));
  }

  WARPPACK_DEVICE static bool has(u32 kinds, tile_kind kind) {
    return (kinds >> static_cast<u32>(kind) & 1) != 0;
  }

  WARPPACK_DEVICE static bool has_tile(const mixed_task& own) {
    return own.tile < own.frame.tiling.tile_count &&
           own.buffers.frame_bytes >= own.frame.first_tile_at;
  }

  /// Every decoder refuses a pipeline that the frame lacks.
  WARPPACK_DEVICE static tile_kind kind_of(const mixed_task& own) {
    const auto stored = static_cast<u32>(own.buffers.frame[index_entry_at(own.frame, own.tile)]);
    const u32 pipeline = simt::warp{}.shuffle(lesser(stored, format::max_pipelines), 0);
    return own.warps.kinds.of_pipeline[pipeline];
  }

  /// Also checks the header, and returns a bit for each kind of tile that the warp has.
  WARPPACK_DEVICE static u32 restore_light_tiles(const job_type& job) {
    u32 kinds = 0;
    for_each_of_warp(job, [&](const mixed_task& own) {
      const struct {
        const light_plan& frame;
        const decode_buffers& buffers;
        status* outcome;
      } light{own.warps.light, own.buffers, own.outcome};
      if (!begin_light_task(light, own.tile)) return;
      const tile_kind kind = kind_of(own);
      kinds |= 1U << static_cast<u32>(kind);
      if (kind == tile_kind::light) restore_light_tile<Word>(light, own.tile, memory_of_warp());
    });
    return simt::warp{}.shuffle(kinds, 0);
  }

  template <class Map>
  WARPPACK_DEVICE static void restore_streamed(const job_type& job, u32 kinds) {
    restore_by_warps<streamed_coder<Map, entropy, for_one_warp<linear_access>>>(
        job, kinds, streamed_kind(Map::unit_bytes, access_kind::linear));
    restore_by_warps<streamed_coder<Map, entropy, for_one_warp<pitched_access>>>(
        job, kinds, streamed_kind(Map::unit_bytes, access_kind::pitched));
  }

  template <class Coder>
  WARPPACK_DEVICE static void restore_by_warps(const job_type& job, u32 kinds, tile_kind kind) {
    if (!has(kinds, kind)) return;
    const simt::team<1, 1, false> team{0, simt::warp{}.lane()};
    team.sync();  // The memory served another kind.
    for_each_of_warp(job, [&](const mixed_task& own) {
      if (!has_tile(own) || kind_of(own) != kind) return;
      decode_kernel<Coder>::restore_tile(
          team, own, *reinterpret_cast<tile_state*>(memory_of_warp()), own.tile);
    });
  }
};

}  // namespace warppack::engine::cuda
