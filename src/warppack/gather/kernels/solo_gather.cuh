// Windows of a flat array's tiles that have the mixed decoder's solo codec. Each touch has a block
// with a warp for each of the tile's streams. The symbols stay in shared memory, and only the
// groups that the window meets become values, which go straight to the batch.
#pragma once

#include "warppack/engine/cuda/coders/repertoire.cuh"
#include "warppack/engine/cuda/kernels/decode_kernel.cuh"
#include "warppack/gather/kernels/touch.cuh"

namespace warppack::windowing {

struct solo_gather_job {
  engine::cuda::decode_job decoding;  ///< Its values are the batch.
  frame_windows where;
  fault* window_faults;
  engine::cuda::solo_route route;
};

/// A tile's bytes, of which only `count` from `begin` on lie anywhere.
template <class Word>
struct window_view {
  Word* kept;
  u32 begin;  ///< In elements, as is the next.
  u32 count;
  u32 size;

  WARPPACK_DEVICE bool keeps_any(u32 first, u32 elements) const {
    return first < begin + count && begin < first + elements;
  }

  template <u32 Count>
  WARPPACK_DEVICE void store(std::size_t offset, const simt::words<Count>& value) const {
    struct elements {
      Word at[sizeof value / sizeof(Word)];
    };
    u32 index = static_cast<u32>(offset / sizeof(Word)) - begin;
    WARPPACK_UNROLL
    for (const Word word : codecs::field::bits_as<elements>(value).at) {
      if (index < count) kept[index] = word;
      ++index;
    }
  }

  template <u32 Count>
  WARPPACK_DEVICE void store_partly(u32 offset, const simt::words<Count>& value) const {
    store(offset, value);
  }
};

template <class Word, class Entry = engine::cuda::hot::mixed_entry>
struct solo_gather_kernel;

template <class Word, class Streamed, u8 Solo, class Others>
struct solo_gather_kernel<Word, engine::cuda::mixed<Streamed, Solo, Others>> {
  using job_type = solo_gather_job;
  static constexpr u32 max_threads = codecs::max_warps * simt::warp_size;
  static constexpr u32 min_blocks = engine::cuda::compiled_tuning.tree_decoder.of(sizeof(Word));

  WARPPACK_DEVICE static void run(const solo_gather_job& job) {
    const simt::block block;
    const simt::warp warp;
    const engine::cuda::decode_job& decoding = job.decoding;
    const frame_plan& frame = decoding.frame;
    const window_set& set = job.where.set;
    const u32 tile = warp.shuffle(job.where.touches.tile_of(set, block.index()), 0);
    if (tile >= touch_table::outside ||
        !engine::has_pipeline_in(job.route.pipelines, frame, decoding.buffers.frame, tile)) {
      return;
    }

    using decoder = engine::cuda::decode_kernel<coder>;
    auto& state = *reinterpret_cast<engine::cuda::tile_state*>(block.shared_memory());
    if (simt::warp_index(block) == 0)
      decoder::template open_tile<false>(warp, decoding, state, tile);
    const u32 window = job.where.touches.window_of(block.index());
    const format::element_run run = frame.tiling.linear_run(tile);
    const auto find_share = [&] {
      return flat_share(set, window, interval::of(run.first, run.count));
    };
    const transfer share = find_share();
    const window_view<Word> values{
        codecs::field::words_at<Word>(decoding.buffers.values) + share.to.first + share.x.before,
        static_cast<u32>(share.from.first), share.x.count, run.count * u32{sizeof(Word)}};
    const bool is_padded = share.is_padded();
    block.sync();

    const fault cause = decoder::decode_tile(
        block, reading{frame, decoding.buffers, values, job.route}, state, tile);
    if (cause == fault::none && !is_padded) return;
    block.sync();  // All warps' values are written.
    if (simt::warp_index(block) != 0) return;
    if (cause != fault::none)
      report_touch(decoding.outcome, job.window_faults, window, tile, cause);
    complete_share(find_share(), decoding.buffers.values, sizeof(Word), cause != fault::none,
                   set.pad);
  }

 private:
  struct reading {
    const frame_plan& frame;
    const engine::decode_buffers& buffers;
    window_view<Word> values;
    const engine::cuda::solo_route& route;
  };

  struct coder {
    using access = engine::cuda::linear_access;
    static constexpr u32 warps = codecs::max_warps;
    static constexpr u32 encoding_blocks = 0;
    static constexpr u32 decoding_blocks = 0;

    template <class Job, class Reader>
    WARPPACK_DEVICE static bool decode(simt::block block, const Job& job,
                                       engine::cuda::tile_state& state, u64 /*tile*/, u32 pipeline,
                                       Reader& reader) {
      using codec = codecs::typed<engine::cuda::device_half<Solo>, Word, codecs::field::home::any>;
      std::byte* const memory = block.shared_memory();
      const simt::flat_view symbols{memory + job.route.symbols_at,
                                    job.values.size / u32{sizeof(Word)}};
      return codec::decode_through(block, job.frame.at(job.frame.plans[pipeline], 0).stage, reader,
                                   engine::cuda::section_of(state, 0),
                                   memory + engine::cuda::tile_state_bytes(1), symbols, job.values);
    }
  };
};

/// A launch before has checked the header, cleared the faults and padded what lies outside.
template <class Queue>
void enqueue_solo_gather(Queue& queue, const gather_call& call,
                         const engine::cuda::solo_route& route, status* outcome) {
  const solo_gather_job job{decoding_to_batch(call, *call.plan, outcome), call.where,
                            data_or_null(call.output.window_faults), route};
  const engine::cuda::launch_shape shape{call.where.touches.count, route.threads,
                                         route.shared_bytes};
  const u32 width = size_of(call.plan->type);
  if (width == 2) return queue.template launch<solo_gather_kernel<u16>>(shape, job);
  if (width == 4) return queue.template launch<solo_gather_kernel<u32>>(shape, job);
  queue.template launch<solo_gather_kernel<u64>>(shape, job);
}

}  // namespace warppack::windowing
