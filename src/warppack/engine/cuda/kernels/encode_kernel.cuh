// The encoding kernel: take a tile, have a coder stage it, learn its place, write it.
//
// A tile's place is known only when all tiles before it are staged, and a block should not idle
// until then. So it prepares its next tile in between, if its coder can, and otherwise most park
// the tile. A block that has to wait takes no ticket before it can work on it, or every later tile
// would inherit its wait.
#pragma once

#include "warppack/engine/cuda/coders/coder.cuh"
#include "warppack/engine/cuda/coders/tile_copy.cuh"
#include "warppack/engine/cuda/kernels/parking.cuh"

namespace warppack::engine::cuda {

template <class Coder>
concept has_parking = Coder::parks;

/// Its `stage` takes a function, which all warps call where the last two are likely to idle.
template <class Coder>
concept has_idle_warps = Coder::has_idle_warps;

template <tile_encoder Coder>
struct encode_kernel {
  using job_type = encode_job;
  using access = typename Coder::access;
  using writer = format::tile_writer<access::frame_alignment>;
  static constexpr u32 max_threads = Coder::warps * simt::warp_size;
  static constexpr u32 min_blocks = Coder::encoding_blocks;

  WARPPACK_DEVICE static void run(const encode_job& job) {
    const simt::block block;
    auto& state = *reinterpret_cast<tile_state*>(block.shared_memory());
    if (job.regions != nullptr && *job.chosen_tier != job.own_tier) return;
    if constexpr (Coder::prepares_ahead) {
      finish_frame(block, job, encode_preparing(block, job, state));
    } else {
      finish_frame(block, job, encode_parking(block, job, state));
    }
  }

 private:
  /// Idle warps have cleared a lone space before the next tile needs it.
  static constexpr u32 spaces = !has_parking<Coder> ? 0 : has_idle_warps<Coder> ? 1 : 2;
  using parking_type = parking<spaces, access::frame_alignment>;

  // These two return the ticket that ended them.

  WARPPACK_DEVICE static u64 encode_preparing(simt::block block, const encode_job& job,
                                              tile_state& state) {
    const u64 tiles = job.frame.tiling.tile_count;
    u64 tile = take_next(block, job, state);
    if (tile < tiles) Coder::prepare(block, job, state, tile);
    while (tile < tiles) {
      take_box(block, state);
      Coder::stage(block, job, state, tile);
      const u64 next = take_next(block, job, state);
      const u32 size = conclude(block, job, state, tile);
      if (next < tiles) Coder::prepare(block, job, state, next);
      if (simt::warp_index(block) == 0) place({}, job, state, tile, size);
      block.sync();
      write_tile(block, job, state, tile);
      tile = next;
    }
    return tile;
  }

  WARPPACK_DEVICE static u64 encode_parking(simt::block block, const encode_job& job,
                                            tile_state& state) {
    const simt::warp warp;
    const parking_type room(job, state);
    if (block.thread() == 0) state.parked = {};
    u64 tile = take_next(block, job, state);
    while (tile < job.frame.tiling.tile_count) {
      take_box(block, state);
      if constexpr (has_idle_warps<Coder>) {
        Coder::stage(block, job, state, tile, [&] { use_idle_time(block, job, state); });
      } else {
        Coder::stage(block, job, state, tile);
      }
      block.sync();
      if (simt::warp_index(block) == 0) {
        const u32 size = warp.shuffle(conclude(block, job, state, tile), 0);
        if (!room.has_room_for(size)) {
          place(warp, job, state, tile, size);
        } else if (warp.lane() == 0) {
          state.entry.place = {0, size, state.entry.place.pipeline};
        }
      }
      if (!has_idle_warps<Coder> && simt::warp_index(block) + 1 == simt::warp_count(block))
        room.place(warp);
      block.sync();
      // Tiles that wait are long in writing, and a ticket drawn before would hold up later ones.
      const bool draws_early = has_idle_warps<Coder> || warp.ballot(parks(state)) != 0;
      if constexpr (!has_idle_warps<Coder>) {
        // The last thread has the least to write.
        if (draws_early && block.thread() + 1 == block.size())
          draw_ticket<true>(job, state, state.next_box);
        warp.sync();
        room.template move_out<2>(block);
      }
      write_tile(block, job, state, tile);
      tile = draws_early ? warp.shuffle(state.ticket, 0) : take_next(block, job, state);
    }
    if (simt::warp_index(block) == 0) {
      warp.sync();  // Its first lane has just recorded the tile.
      room.place(warp);
    }
    block.sync();
    room.template move_out<2>(block);
    return tile;
  }

  WARPPACK_DEVICE static void use_idle_time(simt::block block, const encode_job& job,
                                            tile_state& state) {
    const simt::warp warp;
    const u32 from_last = simt::warp_count(block) - 1 - simt::warp_index(block);
    if (from_last == 1) parking_type(job, state).clear(warp);
    if (from_last != 0) return;
    if (warp.lane() == 0) draw_ticket<true>(job, state, state.next_box);
    warp.sync();
    if (state.ticket < job.frame.tiling.tile_count)
      prefetch_box(simt::team<1, 1, false>{0, warp.lane()}, job, state.next_box);
  }

  /// No tile begins where the header is.
  WARPPACK_DEVICE static bool parks(const tile_state& state) {
    return has_parking<Coder> && state.entry.place.begin == 0;
  }

  WARPPACK_DEVICE static u64 take_next(simt::block block, const encode_job& job,
                                       tile_state& state) {
    return take_ticket<access::needs_box>(block, job, state, state.next_box);
  }

  WARPPACK_DEVICE static void take_box(simt::block block, tile_state& state) {
    if constexpr (access::needs_box) {
      if (const u32 at = 8 * block.thread(); at < sizeof state.box) {
        simt::store(reinterpret_cast<std::byte*>(&state.box) + at,
                    simt::load<2>(reinterpret_cast<std::byte*>(&state.next_box) + at));
      }
      static_assert(sizeof state.box <= 8 * simt::warp_size);
      block.sync();
    }
  }

  /// Publishes the staged tile's size, and returns it to thread 0.
  WARPPACK_DEVICE static u32 conclude(simt::block block, const encode_job& job, tile_state& state,
                                      u64 tile) {
    if (simt::warp_index(block) == 0) Coder::conclude({}, job, state, tile);
    if (block.thread() != 0) return 0;
    const u32 size =
        place_sections(state.stages, job.frame.plans[state.entry.place.pipeline].count);
    publish_size(job.progress, tile, size);
    return size;
  }

  /// Only the first lane need know `size`.
  WARPPACK_DEVICE static void place(simt::warp warp, const encode_job& job, tile_state& state,
                                    u64 tile, u32 size) {
    const u64 begin = find_begin(warp, job, tile, size);
    if (warp.lane() == 0) state.entry.place = {begin, begin + size, state.entry.place.pipeline};
  }

  /// To its place, or to the parking. Has a barrier.
  WARPPACK_DEVICE static void write_tile(simt::block block, const encode_job& job,
                                         tile_state& state, u64 tile) {
    const frame_plan& frame = job.frame;
    const parking_type room(job, state);
    const format::tile_place place = state.entry.place;
    const u32 stages = frame.plans[place.pipeline].count;
    writer out{parks(state) ? room.free_space() : job.buffers.frame + place.begin,
               {frame.checksums, frame.tile_checksum}};
    // What parks ends before its place would.
    if (place.end <= job.buffers.capacity) {
      for (u32 i = block.thread(); 8 * i < format::directory_bytes(stages); i += block.size()) {
        const stage_extent extent = i < stages ? state.stages[i] : stage_extent{};
        out.write(8 * i, simt::words<2>{extent.input_bytes, extent.section_bytes});
      }
      Coder::emit(block, job, state, tile, place.pipeline, out);
    }
    const u64 sum = simt::wide_sum(block, state.sums, out.checksum.sum);
    if (block.thread() != 0) return;
    room.record(tile, parks(state) ? static_cast<u32>(place.end) : 0, place.pipeline, sum);
    if (!parks(state) && place.end <= job.buffers.capacity)
      enter_in_index<access::frame_alignment>(job, tile, place, sum);
  }
};

}  // namespace warppack::engine::cuda
