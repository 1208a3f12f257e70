// The encoding kernel for a `run_coder`, which codes a tile so soon that learning its place would
// take two fifths of the time. So a coded tile waits in shared memory as its whole *image*, until
// the next is coded too. By then all before it have published their sizes. A tile that has
// exceptions or is too large goes the usual way.
#pragma once

#include "warppack/engine/cuda/coders/run_coder.cuh"
#include "warppack/engine/cuda/kernels/encode_kernel.cuh"

namespace warppack::engine::cuda {

template <class Coder>
class image_kernel : encode_kernel<Coder> {
  using usual = encode_kernel<Coder>;

 public:
  using job_type = encode_job;
  using usual::max_threads;
  using usual::min_blocks;

  WARPPACK_DEVICE static void run(const encode_job& job) {
    const simt::block block;
    const simt::warp warp;
    auto& state = *reinterpret_cast<tile_state*>(block.shared_memory());
    const u64 tiles = job.frame.tiling.tile_count;
    const run_layout layout = Coder::layout_of(job);
    std::byte* const image = Coder::memory_of(state) + layout.image;
    waiting_tile waiting{};

    u64 tile = usual::take_ticket(block, job, state);
    while (tile < tiles) {
      Coder::request(block, job, state);
      const u32 count = warp.shuffle(state.next_box.elements, 0);
      u32 size = 0;
      Coder::stage(block, job, state, count, [&](u32 made) {
        size = made <= layout.image_bytes && made < job.frame.raw_tile_bytes(count) ? made : 0;
        if (size != 0 && block.thread() == 0) publish_size(job.progress, tile, size);
      });

      u32 staged_size = 0;
      if (size == 0) {
        if (block.thread() == 0) state.box = state.next_box;
        block.sync();
        staged_size = usual::conclude(block, job, state, tile);
      } else if (block.thread() + 1 == block.size()) {
        usual::draw_ticket(job, state);
      }
      replace(block, job, state, waiting, image, size);
      waiting = {tile, size};
      if (size == 0) usual::write_tile(block, job, state, tile, staged_size);
      tile = size == 0 ? usual::take_ticket(block, job, state) : warp.shuffle(state.ticket, 0);
    }
    replace(block, job, state, waiting, image, 0);
    if (tile == tiles && simt::warp_index(block) == 0) usual::finish_frame(warp, job);
  }

 private:
  struct waiting_tile {
    u64 number;
    u32 size;  ///< 0 if there is none.
  };

  /// 16 bytes of the staged tile's image.
  WARPPACK_DEVICE static simt::words<4> staged_image(tile_state& state, u32 at) {
    const auto* const head = reinterpret_cast<const std::byte*>(Coder::own_state(state).directory);
    return simt::load<4>(at < run_head_bytes ? head + at
                                             : Coder::memory_of(state) + at - run_head_bytes);
  }

  /// Writes the waiting tile, and puts `size` bytes of the staged one in its stead. A thread reads
  /// only those parts of an image that it wrote. Has a barrier after its last use of the slots.
  WARPPACK_DEVICE static void replace(simt::block block, const encode_job& job, tile_state& state,
                                      waiting_tile waiting, std::byte* image, u32 size) {
    run_state& staged = Coder::own_state(state);
    if (waiting.size != 0 && simt::warp_index(block) == 0) {
      const u64 begin =
          place_tile({}, job.progress, waiting.number, waiting.size, job.frame.first_tile_at);
      if (block.thread() == 0) staged.waiting_begin = begin;
    }
    block.sync();
    const u64 begin = waiting.size != 0 ? staged.waiting_begin : 0;
    const u32 written = begin + waiting.size <= job.buffers.capacity ? waiting.size : 0;
    typename usual::writer out{job.buffers.frame + begin,
                               {job.frame.checksums, job.frame.tile_checksum}};
    WARPPACK_NO_UNROLL
    for (u32 at = 16 * block.thread(); at < greater(written, size); at += 16 * block.size()) {
      if (at < written) out.write(at, simt::load<4>(image + at));
      if (at < size) simt::store(image + at, staged_image(state, at));
    }
    if (written == 0) return block.sync();
    usual::enter_in_index(block, job, state, waiting.number, {begin, begin + written, 1},
                          out.checksum.sum);
  }
};

}  // namespace warppack::engine::cuda
