// The encoding kernel: take a tile, have a coder stage it, learn its place, write it.
//
// A tile's place is known only when all tiles before it are staged. So that a block need not idle
// until then, it prepares its next tile in between. A coder that cannot takes no ticket
// before it can work on it, or every later tile would inherit its wait.
#pragma once

#include "warppack/engine/cuda/coders/coder.cuh"
#include "warppack/engine/cuda/kernels/frame_header.cuh"
#include "warppack/engine/cuda/kernels/look_back.cuh"

namespace warppack::engine::cuda {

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
    const u64 tiles = job.frame.tiling.tile_count;
    if (job.regions != nullptr && *job.chosen_tier != job.own_tier) return;
    u64 tile = take_ticket(block, job, state);
    const auto prepare = [&]([[maybe_unused]] u64 taken) {
      if constexpr (Coder::prepares_ahead) {
        if (taken < tiles) Coder::prepare(block, job, state, taken);
      }
    };
    prepare(tile);
    while (tile < tiles) {
      if constexpr (access::needs_box) {
        if (block.thread() == 0) state.box = state.next_box;
        block.sync();
      }
      Coder::stage(block, job, state, tile);
      if constexpr (!Coder::prepares_ahead) block.sync();
      const u64 next = Coder::prepares_ahead ? take_ticket(block, job, state) : tiles;
      const u32 size = conclude(block, job, state, tile);
      prepare(next);
      write_tile(block, job, state, tile, size);
      tile = Coder::prepares_ahead ? next : take_ticket(block, job, state);
    }
    // One ticket more than there are tiles goes to the header.
    if (tile == tiles && simt::warp_index(block) == 0) finish_frame(simt::warp{}, job);
  }

  /// For one thread.
  WARPPACK_DEVICE static void draw_ticket(const encode_job& job, tile_state& state) {
    const u64 ticket = simt::atomic_add(job.next_ticket, 1);
    state.ticket = ticket;
    if constexpr (access::needs_box) {
      if (ticket < job.frame.tiling.tile_count) job.frame.tiling.find(ticket, state.next_box);
    }
  }

  /// Also a barrier.
  WARPPACK_DEVICE static u64 take_ticket(simt::block block, const encode_job& job,
                                         tile_state& state) {
    if (block.thread() == 0) draw_ticket(job, state);
    block.sync();
    return simt::warp{}.shuffle(state.ticket, 0);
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

  /// Only thread 0 knows `size`. Ends with a barrier.
  WARPPACK_DEVICE static void write_tile(simt::block block, const encode_job& job,
                                         tile_state& state, u64 tile, u32 size) {
    const frame_plan& frame = job.frame;

    if (const simt::warp warp; simt::warp_index(block) == 0) {
      const u64 begin = place_tile(warp, job.progress, tile, size, frame.first_tile_at);
      if (warp.lane() == 0) state.entry.place = {begin, begin + size, state.entry.place.pipeline};
    }
    block.sync();

    const format::tile_place place = state.entry.place;
    const u32 stages = frame.plans[place.pipeline].count;
    if (place.end > job.buffers.capacity) return block.sync();
    writer out{job.buffers.frame + place.begin, {frame.checksums, frame.tile_checksum}};
    for (u32 i = block.thread(); 8 * i < format::directory_bytes(stages); i += block.size()) {
      const stage_extent extent = i < stages ? state.stages[i] : stage_extent{};
      out.write(8 * i, simt::words<2>{extent.input_bytes, extent.section_bytes});
    }
    Coder::emit(block, job, state, tile, place.pipeline, out);
    enter_in_index(block, job, state, tile, place, out.checksum.sum);
  }

  /// `terms` are the thread's of the checksum. Has a barrier.
  WARPPACK_DEVICE static void enter_in_index(simt::block block, const encode_job& job,
                                             tile_state& state, u64 tile, format::tile_place place,
                                             u64 terms) {
    const frame_plan& frame = job.frame;
    const u64 sum = simt::wide_sum(block, state.sums, terms);
    if (block.thread() == 0) {
      const u64 word = place.index_word();
      const u64 checksum =
          frame.checksums ? sum + place.checksum_seed(tile, frame.tile_checksum) : 0;
      simt::store<access::frame_alignment>(
          job.buffers.frame + index_entry_at(frame, tile),
          simt::words<4>{static_cast<u32>(word), static_cast<u32>(word >> 32),
                         static_cast<u32>(checksum), static_cast<u32>(checksum >> 32)});
    }
  }

  WARPPACK_DEVICE static void finish_frame(simt::warp warp, const encode_job& job) {
    const frame_plan& frame = job.frame;
    const u64 size = look_back(warp, job.progress, frame.tiling.tile_count, frame.first_tile_at);
    const bool fits = size <= job.buffers.capacity;
    if (fits) write_header(warp, frame, job.buffers.frame, size);
    if (warp.lane() == 0) {
      *job.result = {size, fits ? status{} : status::of_frame(fault::output_too_small)};
    }
  }
};

}  // namespace warppack::engine::cuda
