// The encoding kernel for a `run_coder`, which codes a tile so soon that learning its place would
// take two fifths of the time. So a coded tile waits in shared memory as its whole *image*, until
// the next is coded too. By then all before it have published their sizes. A tile that is too large
// for that is written at once.
#pragma once

#include "warppack/engine/cuda/coders/run_coder.cuh"
#include "warppack/engine/cuda/kernels/placement.cuh"

namespace warppack::engine::cuda {

template <class Coder>
class image_kernel {
 public:
  using job_type = encode_job;
  static constexpr u32 max_threads = Coder::warps * simt::warp_size;
  static constexpr u32 min_blocks = Coder::encoding_blocks;

  WARPPACK_DEVICE static void run(const encode_job& job) {
    const simt::block block;
    auto& state = *reinterpret_cast<tile_state*>(block.shared_memory());
    const run_layout layout = Coder::layout_of(job);
    std::byte* const image = Coder::memory_of(state) + layout.image;
    coded_tile waiting{};
    // Some threads may still need a tile's box when another finds the next one's.
    bool turn = false;
    const auto box_for = [&](bool is_odd) -> auto& { return is_odd ? state.next_box : state.box; };

    if (block.thread() == 0) Coder::begin(job, state);
    u64 tile = take_ticket<true>(block, job, state, box_for(turn));
    for (; tile < job.frame.tiling.tile_count; turn = !turn) {
      Coder::request(block, job, state, box_for(turn));
      u32 size = 0;
      bool is_raw = false;
      Coder::stage(block, job, state, box_for(turn), [&](u32 made, bool shrinks) {
        size = made;
        is_raw = !shrinks;
        if (block.thread() == 0) publish_size(job.progress, tile, size);
      });
      const bool waits = simt::warp{}.ballot(size <= layout.image_bytes && !is_raw) != 0;
      if (waits && block.thread() + 1 == block.size())
        draw_ticket<true>(job, state, box_for(!turn));
      replace(block, job, state, waiting, image, waits ? size : 0);
      waiting = {tile, waits ? size : 0};
      if (!waits) write_at_once(block, job, state, {tile, size}, is_raw ? &box_for(turn) : nullptr);
      tile = waits ? simt::warp{}.shuffle(state.ticket, 0)
                   : take_ticket<true>(block, job, state, box_for(!turn));
    }
    replace(block, job, state, waiting, image, 0);
    finish_frame(block, job, tile);
  }

 private:
  struct coded_tile {
    u64 number;
    u32 size;  ///< 0 if there is none.
  };

  /// Has a barrier, and another must come before the next call.
  WARPPACK_DEVICE static u64 begin_of(simt::block block, const encode_job& job, tile_state& state,
                                      coded_tile own) {
    run_state& staged = Coder::own_state(state);
    if (own.size != 0 && simt::warp_index(block) == 0) {
      const u64 begin = find_begin({}, job, own.number, own.size);
      if (block.thread() == 0) staged.placed_at = begin;
    }
    block.sync();
    return own.size != 0 ? staged.placed_at : 0;
  }

  WARPPACK_DEVICE static codecs::any_writer writer_at(const encode_job& job, u64 begin) {
    return {job.buffers.frame + begin, {job.frame.checksums, job.frame.tile_checksum}};
  }

  /// Has a barrier.
  WARPPACK_DEVICE static void enter(simt::block block, const encode_job& job, tile_state& state,
                                    u64 tile, format::tile_place place, u64 terms) {
    const u64 sum = simt::wide_sum(block, state.sums, terms);
    if (block.thread() == 0) enter_in_index<simt::alignment::unknown>(job, tile, place, sum);
  }

  /// Writes the waiting tile, and puts `size` bytes of the staged one in its stead. A thread reads
  /// only those parts of an image that it wrote. Has a barrier after its last use of the slots.
  WARPPACK_DEVICE static void replace(simt::block block, const encode_job& job, tile_state& state,
                                      coded_tile waiting, std::byte* image, u32 size) {
    const u64 begin = begin_of(block, job, state, waiting);
    const u32 written = begin + waiting.size <= job.buffers.capacity ? waiting.size : 0;
    codecs::any_writer out = writer_at(job, begin);
    WARPPACK_NO_UNROLL
    for (u32 at = 16 * block.thread(); at < greater(written, size); at += 16 * block.size()) {
      if (at < written) out.write(at, simt::load<4>(image + at));
      if (at < size) simt::store(image + at, simt::load<4>(Coder::memory_of(state) + at));
    }
    if (written == 0) return block.sync();
    enter(block, job, state, waiting.number, {begin, begin + written, 1}, out.checksum.sum);
  }

  /// Writes the staged tile, or else a `raw` box. A barrier must follow. Inline, it would make
  /// the usual path spill.
  WARPPACK_DEVICE_COLD static void write_at_once(simt::block block, const encode_job& job,
                                                 tile_state& state, coded_tile own,
                                                 const format::tile_box* raw) {
    const u64 begin = begin_of(block, job, state, own);
    if (begin + own.size > job.buffers.capacity) return;
    codecs::any_writer out = writer_at(job, begin);
    if (raw == nullptr) {
      WARPPACK_NO_UNROLL
      for (u32 at = 16 * block.thread(); at < own.size; at += 16 * block.size())
        out.write(at, simt::load<4>(Coder::memory_of(state) + at));
    } else {
      const box_view values(job.buffers.values, *raw, size_of(job.frame.type));
      if (block.thread() == 0) out.write(0, simt::words<4>{values.size, values.size});
      out.copy(block, format::directory_bytes(1), values);
    }
    enter(block, job, state, own.number, {begin, begin + own.size, raw == nullptr ? 1U : 0U},
          out.checksum.sum);
  }
};

}  // namespace warppack::engine::cuda
