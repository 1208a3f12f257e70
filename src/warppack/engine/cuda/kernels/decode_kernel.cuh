// The decoding kernel: find a tile, have a coder decode it while summing its words, judge it.
#pragma once

#include "warppack/engine/cuda/coders/coder.cuh"
#include "warppack/engine/cuda/kernels/frame_header.cuh"

namespace warppack::engine::cuda {

/// A lone warp would come to the later streams only when the cache has lost them again.
template <bool IsAlone = false, class Job>
WARPPACK_DEVICE void prefetch_start(simt::warp warp, const Job& job, const index_entry& entry) {
  if (const u32 early = 256 * warp.lane();
      entry.sound && early < entry.size() && (!IsAlone || early < 512)) {
    const std::byte* const tile = job.buffers.frame + entry.place.begin;
    simt::prefetch(tile + early);
    simt::prefetch(tile + lesser(early + 128, entry.size() - 1));
  }
}

template <tile_decoder Coder>
struct decode_kernel {
  using job_type = decode_job;
  using access = typename Coder::access;
  using reader = format::tile_reader<access::frame_alignment>;
  static constexpr u32 max_threads = Coder::warps * simt::warp_size;
  static constexpr u32 min_blocks = Coder::decoding_blocks;

  WARPPACK_DEVICE static void run(const decode_job& job) {
    const simt::block block;
    // The last block has the fewest tiles, or none.
    if (block.index() + 1 == block.grid_size()) report_header(block, job, job.frame.header);
    if (job.buffers.frame_bytes < job.frame.first_tile_at) return;
    for (u64 tile = block.index(); tile < job.frame.tiling.tile_count; tile += block.grid_size()) {
      restore_tile(block, job, tile);
    }
  }

  template <class Job>
  WARPPACK_DEVICE static void report_header(simt::block block, const Job& job,
                                            const std::byte* planned) {
    if (simt::warp_index(block) != 0) return;
    const fault cause =
        check_header({}, job.frame, planned, job.buffers.frame, job.buffers.frame_bytes);
    if (cause != fault::none && block.thread() == 0) {
      simt::atomic_max(&job.outcome->word, status::of_frame(cause).word);
    }
  }

  template <class Job>
  WARPPACK_DEVICE static void restore_tile(simt::block block, const Job& job, u64 tile) {
    restore_tile(block, job, *reinterpret_cast<tile_state*>(block.shared_memory()), tile);
  }

  /// Ends with a barrier. A streamed coder's group may also be a team of one warp.
  template <class Job, class Group>
  WARPPACK_DEVICE static void restore_tile(Group block, const Job& job, tile_state& state,
                                           u64 tile) {
    // The rest of the block waits for these two, so different warps do them.
    if (simt::warp_index(block) == 0) open_tile<simt::is_one_warp<Group>>({}, job, state, tile);
    if constexpr (access::needs_box) {
      if (block.thread() + 1 == block.size()) job.frame.tiling.find(tile, state.box);
    }
    block.sync();
    const fault cause = decode_tile(block, job, state, tile);
    if (block.thread() == 0 && job.buffers.tile_faults != nullptr) {
      job.buffers.tile_faults[tile] = cause;
    }
    if (cause != fault::none) give_up(block, job, state, tile, cause);
    block.sync();
  }

  template <class Job>
  WARPPACK_DEVICE static u64 load_word(const Job& job, u64 at) {
    const auto halves = simt::load<2, access::frame_alignment>(job.buffers.frame + at);
    return u64{halves.at[1]} << 32 | halves.at[0];
  }

  template <bool IsAlone, class Job>
  WARPPACK_DEVICE static void open_tile(simt::warp warp, const Job& job, tile_state& state,
                                        u64 tile) {
    const u64 at = index_entry_at(job.frame, tile);
    const index_entry entry = make_index_entry(job.frame, job.buffers.frame_bytes, tile,
                                               load_word(job, at - format::index_entry_bytes),
                                               load_word(job, at), load_word(job, at + 8));
    prefetch_start<IsAlone>(warp, job, entry);
    open_directory(warp, job, state, entry);
  }

  /// `read_directory`, with a lane to each stage and but for `roots_fit`.
  template <class Job>
  WARPPACK_DEVICE static void open_directory(simt::warp warp, const Job& job, tile_state& state,
                                             const index_entry& entry) {
    if (warp.lane() == 0) state.entry = entry;
    if (warp.ballot(entry.sound) == 0) return;

    const tile_plan& frame = job.frame;
    const u32 size = entry.size();
    const plan chosen = frame.plans[warp.shuffle(entry.place.pipeline, 0)];
    u32 end = format::directory_bytes(chosen.count);
    bool fits = end <= size;
    WARPPACK_NO_UNROLL
    for (u32 first = 0; first < chosen.count; first += simt::warp_size) {
      const u32 i = first + warp.lane();
      format::directory_entry own{};
      if (fits && i < chosen.count) {
        const codecs::stream_type input = operations_of(job)[chosen.operation_of(i)].stage.input;
        const u64 word = load_word(job, entry.place.begin + 8 * i);
        own = {static_cast<u32>(word), static_cast<u32>(word >> 32)};
        fits = entry_fits(own, input, size);
      }
      const u32 padded = format::padded(own.section_bytes);
      const u32 through = end + simt::inclusive_sum(warp, padded);
      if (i < chosen.count)
        state.stages[i] = {own.input_bytes, own.section_bytes, through - padded};
      end = warp.shuffle(through, simt::warp_size - 1);
    }
    const bool all_fit = warp.ballot(!fits) == 0;
    if (warp.lane() == 0) state.directory_sound = all_fit && end == size;
  }

  /// Every thread gets the same answer.
  template <class Job, class Group>
  WARPPACK_DEVICE static fault decode_tile(Group block, const Job& job, tile_state& state,
                                           u64 tile) {
    const simt::warp warp;
    const tile_plan& frame = job.frame;
    if (warp.ballot(state.entry.sound) == 0) return fault::tile_index;

    // As a sum of two parts, the loops would add it up anew for every load.
    const std::byte* const bytes = simt::shuffle_pointer(
        warp, const_cast<std::byte*>(job.buffers.frame) + state.entry.place.begin, 0);
    simt::assume_global(bytes);
    reader in{bytes, {frame.checksums, frame.tile_checksum}};
    const u32 pipeline = warp.shuffle(state.entry.place.pipeline, 0);
    const u32 elements =
        access::needs_box ? state.box.elements : frame.tiling.linear_run(tile).count;
    bool sound = warp.ballot(state.directory_sound &&
                             roots_fit(frame, frame.plans[pipeline], state.stages, elements)) != 0;
    if (sound) {
      in.cover(block, 0, format::directory_bytes(frame.plans[pipeline].count));
      sound = block.all(Coder::decode(block, job, state, tile, pipeline, in));
    }
    if (frame.checksums) {
      if (!sound) {
        // The decoder stopped short. Sum again, to tell damage from a badly written tile.
        in.checksum.sum = 0;
        in.cover(block, 0, state.entry.size());
      }
      if (block.thread() == 0) {
        in.checksum.sum += state.entry.place.checksum_seed(tile, frame.tile_checksum);
      }
      const u64 sum = simt::wide_sum(block, state.sums, in.checksum.sum);
      if (sum != state.entry.checksum) return fault::tile_checksum;
    }
    return sound ? fault::none : fault::tile_malformed;
  }

  /// Reports the fault, and leaves zeros in place of values that were not verified.
  template <class Job, class Group>
  WARPPACK_DEVICE static void give_up(Group block, const Job& job, const tile_state& state,
                                      u64 tile, fault cause) {
    const tile_plan& frame = job.frame;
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
