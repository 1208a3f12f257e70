// The encoding kernel: take a tile, stage it, learn its place, write it. A `Coder` does the staging
// and writing; it is the interpreter or a fused pipeline.
#pragma once

#include "warppack/engine/cuda/frame_header.cuh"
#include "warppack/engine/cuda/look_back.cuh"
#include "warppack/format/tile_io.cuh"

namespace warppack::engine::cuda {

template <class Coder>
struct encode_kernel {
  using job_type = encode_job;
  using access = typename Coder::access;
  using writer = format::tile_writer<access::frame_alignment>;
  static constexpr u32 max_threads = codecs::max_warps * simt::warp_size;
  static constexpr u32 min_blocks = Coder::encoding_blocks;

  WARPPACK_DEVICE static void run(const encode_job& job) {
    const simt::block block;
    auto& state = *reinterpret_cast<tile_state*>(block.shared_memory());
    if (block.thread() == 0) state.ticket = simt::atomic_add(job.next_ticket, 1);
    block.sync();

    // One ticket more than there are tiles goes to the header.
    const u64 tiles = job.frame.tiling.tile_count;
    u64 ticket = simt::warp{}.shuffle(state.ticket, 0);
    for (; ticket < tiles; ticket = simt::warp{}.shuffle(state.ticket, 0)) {
      encode_tile(block, job, state, ticket);
    }
    if (ticket == tiles && simt::warp_index(block) == 0) finish_frame(simt::warp{}, job);
  }

  /// Leaves the block's next ticket in `state`, and ends with a barrier.
  WARPPACK_DEVICE static void encode_tile(simt::block block, const encode_job& job,
                                          tile_state& state, u64 tile) {
    const frame_plan& frame = job.frame;
    if constexpr (access::needs_box) {
      if (block.thread() == 0) frame.tiling.find(tile, state.box);
      block.sync();
    }
    const u32 pipeline = Coder::stage(block, job, state, tile);
    const u32 stages = frame.plans[pipeline].count;
    block.sync();

    if (const simt::warp warp; simt::warp_index(block) == 0) {
      const u32 size = warp.shuffle(warp.lane() == 0 ? place_sections(state.stages, stages) : 0, 0);
      const u64 begin = place_tile(warp, job.progress, tile, size, frame.first_tile_at);
      if (warp.lane() == 0) {
        state.entry.place = {begin, begin + size, pipeline};
        // Any sooner, and later tiles would wait on one that no block has begun.
        state.ticket = simt::atomic_add(job.next_ticket, 1);
      }
    }
    block.sync();

    const format::tile_place place = state.entry.place;
    if (place.end > job.buffers.capacity) return block.sync();
    writer out{job.buffers.frame + place.begin, {frame.checksums}};
    for (u32 i = block.thread(); 8 * i < format::directory_bytes(stages); i += block.size()) {
      const stage_extent extent = i < stages ? state.stages[i] : stage_extent{};
      out.write(8 * i, simt::words<2>{extent.input_bytes, extent.section_bytes});
    }
    Coder::emit(block, job, state, tile, pipeline, out);

    const u64 sum = simt::wide_sum(block, state.sums, out.checksum.sum);
    if (block.thread() == 0) {
      const u64 word = place.index_word();
      const u64 checksum = frame.checksums ? sum + place.checksum_seed(tile) : 0;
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
