// The decoding kernel: find a tile, decode it while summing its words, judge it. A `Coder` does the
// decoding; it is the interpreter or a fused pipeline.
#pragma once

#include "warppack/engine/cuda/frame_header.cuh"
#include "warppack/engine/cuda/tile_view.cuh"
#include "warppack/format/tile_io.cuh"

namespace warppack::engine::cuda {

template <class Coder>
struct decode_kernel {
  using job_type = decode_job;
  using access = typename Coder::access;
  using reader = format::tile_reader<access::frame_alignment>;
  static constexpr u32 max_threads = codecs::max_warps * simt::warp_size;
  static constexpr u32 min_blocks = Coder::decoding_blocks;

  WARPPACK_DEVICE static void run(const decode_job& job) {
    const simt::block block;
    if (block.index() == 0) report_header(block, job);
    if (job.buffers.frame_bytes < job.frame.first_tile_at) return;
    for (u64 tile = block.index(); tile < job.frame.tiling.tile_count; tile += block.grid_size()) {
      restore_tile(block, job, tile);
    }
  }

  WARPPACK_DEVICE static void report_header(simt::block block, const decode_job& job) {
    if (simt::warp_index(block) != 0) return;
    const fault cause = check_header({}, job.frame, job.buffers.frame, job.buffers.frame_bytes);
    if (cause != fault::none && block.thread() == 0) {
      simt::atomic_max(&job.outcome->word, status::of_frame(cause).word);
    }
  }

  /// Ends with a barrier.
  WARPPACK_DEVICE static void restore_tile(simt::block block, const decode_job& job, u64 tile) {
    auto& state = *reinterpret_cast<tile_state*>(block.shared_memory());
    if (block.thread() == 0) open_tile(job, state, tile);
    block.sync();
    const fault cause = decode_tile(block, job, state, tile);
    if (block.thread() == 0 && job.buffers.tile_faults != nullptr) {
      job.buffers.tile_faults[tile] = cause;
    }
    if (cause != fault::none) give_up(block, job, state, tile, cause);
    block.sync();
  }

  WARPPACK_DEVICE static void open_tile(const decode_job& job, tile_state& state, u64 tile) {
    const frame_plan& frame = job.frame;
    const index_entry entry =
        read_index_entry(frame, job.buffers.frame, job.buffers.frame_bytes, tile);
    if constexpr (access::needs_box) frame.tiling.find(tile, state.box);
    const u32 elements =
        access::needs_box ? state.box.elements : frame.tiling.linear_run(tile).count;
    state.entry = entry;
    state.directory_sound = entry.sound && read_directory(frame, frame.plans[entry.place.pipeline],
                                                          job.buffers.frame + entry.place.begin,
                                                          entry.size(), elements, state.stages);
  }

  /// Every thread gets the same answer.
  WARPPACK_DEVICE static fault decode_tile(simt::block block, const decode_job& job,
                                           tile_state& state, u64 tile) {
    const simt::warp warp;
    const frame_plan& frame = job.frame;
    if (warp.ballot(state.entry.sound) == 0) return fault::tile_index;

    reader in{job.buffers.frame + warp.shuffle(state.entry.place.begin, 0), {frame.checksums}};
    bool sound = warp.ballot(state.directory_sound) != 0;
    if (sound) {
      const u32 pipeline = warp.shuffle(state.entry.place.pipeline, 0);
      in.cover(block, 0, format::directory_bytes(frame.plans[pipeline].count));
      sound = block.all(Coder::decode(block, job, state, tile, pipeline, in));
    }
    if (frame.checksums) {
      if (!sound) {
        // The decoder stopped short. Sum again, to tell damage from a badly written tile.
        in.checksum.sum = 0;
        in.cover(block, 0, state.entry.size());
      }
      const u64 sum = simt::wide_sum(block, state.sums, in.checksum.sum);
      if (sum + state.entry.place.checksum_seed(tile) != state.entry.checksum) {
        return fault::tile_checksum;
      }
    }
    return sound ? fault::none : fault::tile_malformed;
  }

  /// Reports the fault, and leaves zeros in place of values that were not verified.
  WARPPACK_DEVICE static void give_up(simt::block block, const decode_job& job,
                                      const tile_state& state, u64 tile, fault cause) {
    const frame_plan& frame = job.frame;
    if (block.thread() == 0) {
      simt::atomic_max(&job.outcome->word, status::of_tile(cause, tile).word);
    }
    clear(block,
          access::view(frame.tiling, tile, state.box, job.buffers.values, size_of(frame.type)));
    if (frame.nullable) {
      clear(block, access::view(frame.tiling, tile, state.box, job.buffers.validity, 1));
    }
  }
};

}  // namespace warppack::engine::cuda
