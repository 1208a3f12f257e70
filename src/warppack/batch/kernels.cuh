// A block for each chunk, and the launches for a call. `Queue` is as in engine/cuda/enqueue.cuh.
#pragma once

#include "warppack/batch/ans_chunk.cuh"
#include "warppack/batch/chunk.hpp"
#include "warppack/codecs/lz4/block.cuh"
#include "warppack/engine/cuda/route/route.hpp"

namespace warppack::batch {

using codecs::matching::expansion;

struct batch_job {
  chunk_arrays chunks;
  chunk_task task;
  u32 element_bytes;
};

/// `Coder::code` must give every thread the same result.
template <class Coder>
struct chunk_kernel : Coder {
  using job_type = batch_job;

  WARPPACK_DEVICE static void run(const batch_job& job) {
    const simt::block block;
    for (u64 index = block.index(); index < job.chunks.count; index += block.grid_size()) {
      chunk one(job.chunks, index, job.task);
      one.size = simt::warp{}.shuffle(one.size, 0);
      one.capacity = simt::warp{}.shuffle(one.capacity, 0);
      simt::assume_global(one.input);
      simt::assume_global(one.output);
      const verdict made = one.is_too_large(job.task) ? verdict{chunk_status::too_large}
                                                      : verdict::of(Coder::code(block, job, one));
      if (block.thread() == 0) one.report(job.chunks, index, job.task, made);
      block.sync();
    }
  }
};

struct lz4_encoder {
  static constexpr u32 max_threads = 32 * codecs::matching::most_matching_warps;
  static constexpr u32 min_blocks = 4;

  WARPPACK_DEVICE static expansion code(simt::block block, const batch_job& job, const chunk& one) {
    return {true, codecs::lz4::encode_block(block, {one.input, one.size, job.element_bytes},
                                            one.output, one.capacity, block.shared_memory())};
  }
};

struct lz4_decoder {
  static constexpr u32 max_threads = 32 * codecs::matching::most_warps;
  static constexpr u32 min_blocks = 2;

  WARPPACK_DEVICE static expansion code(simt::block block, const batch_job&, const chunk& one) {
    if (one.size > codecs::lz4::max_block_bytes) return {};
    return codecs::lz4::decode_block(block, one.input, one.size, one.output, one.capacity,
                                     block.shared_memory());
  }
};

inline constexpr u32 ans_warps = 4;

WARPPACK_DEVICE bool is_vector_aligned(const chunk& one) {
  return simt::warp{}.ballot(is_aligned(one.input, 16) && is_aligned(one.output, 16)) != 0;
}

template <u32 FloatBytes>
struct ans_encoder {
  static constexpr u32 max_threads = 32 * ans_warps;
  static constexpr u32 min_blocks = 5;

  template <simt::alignment Known>
  WARPPACK_DEVICE static u32 compress(simt::block block, const chunk& one) {
    return ans_chunk::compress<FloatBytes, ans_warps, max_chunk_bytes>(
        block, one.input, one.size, ans_chunk::writer<Known, true>{one.output}, one.capacity,
        block.shared_memory());
  }

  WARPPACK_DEVICE static expansion code(simt::block block, const batch_job&, const chunk& one) {
    return {true, is_vector_aligned(one) ? compress<simt::alignment::natural>(block, one)
                                         : compress<simt::alignment::unknown>(block, one)};
  }
};

template <u32 FloatBytes>
struct ans_decoder {
  static constexpr u32 max_threads = 32 * ans_warps;
  static constexpr u32 min_blocks = FloatBytes == 0 ? 10 : FloatBytes == 8 ? 6 : 8;

  template <simt::alignment Known>
  WARPPACK_DEVICE static bool decompress(simt::block block, const chunk& one, u32 size) {
    return ans_chunk::decompress<FloatBytes, Known, ans_warps>(
        block, one.input, size, ans_chunk::buffer_output<Known>{one.output}, block.shared_memory());
  }

  WARPPACK_DEVICE static expansion code(simt::block block, const batch_job& job, const chunk& one) {
    const expansion measured = ans_chunk::layout{FloatBytes}.measure(
        ans_chunk::header_reader<simt::alignment::unknown>{one.input}, one.size);
    const u32 size = simt::warp{}.shuffle(measured.size, 0);
    if (simt::warp{}.ballot(measured.sound) == 0 || job.task == chunk_task::measure ||
        size > one.capacity) {
      return measured;
    }
    return {is_vector_aligned(one) ? decompress<simt::alignment::natural>(block, one, size)
                                   : decompress<simt::alignment::unknown>(block, one, size),
            size};
  }
};

/// Small chunks cannot keep a large block busy, and a few large ones need large blocks to fill the
/// device.
inline u32 lz4_decoder_threads(const chunk_options& options, u64 count,
                               engine::cuda::device_limits device) {
  if (options.typical_chunk_bytes <= 8 << 10) return 64;
  u32 threads = lz4_decoder::max_threads;
  while (threads > 128 &&
         (count * threads > u64{1024} * device.multiprocessors ||
          codecs::lz4::decoder_layout(threads).total_bytes > device.shared_bytes)) {
    threads /= 2;
  }
  return threads;
}

template <class Queue>
void enqueue(Queue& queue, const chunk_options& options, const chunk_arrays& chunks,
             chunk_task task) {
  check_call(options, chunks, task);
  if (chunks.count == 0) return;
  const auto launch = [&]<class Coder>(Coder, u32 threads, u32 shared_bytes) {
    const auto blocks = static_cast<u32>(lesser<u64>(chunks.count, 0x7fffffff));
    queue.template launch<chunk_kernel<Coder>>({blocks, threads, shared_bytes},
                                               batch_job{chunks, task, options.element_bytes});
  };
  const bool compresses = task == chunk_task::compress;
  const auto launch_ans = [&]<u32 FloatBytes>() {
    constexpr ans_chunk::layout form{FloatBytes};
    constexpr u32 threads = 32 * ans_warps;
    if (compresses) {
      launch(ans_encoder<FloatBytes>{}, threads,
             form.compress_scratch_bytes(ans_warps, max_chunk_bytes));
    } else {
      launch(ans_decoder<FloatBytes>{}, threads, form.decompress_scratch_bytes(ans_warps));
    }
  };
  if (options.codec == chunk_codec::ans) {
    switch (ans_chunk::layout::of(options.type).float_bytes) {
      case 0: return launch_ans.template operator()<0>();
      case 1: return launch_ans.template operator()<1>();
      case 2: return launch_ans.template operator()<2>();
      case 4: return launch_ans.template operator()<4>();
      default: return launch_ans.template operator()<8>();
    }
  }
  if (compresses) {
    launch(lz4_encoder{}, lz4_encoder::max_threads, codecs::matching::matcher_layout().total_bytes);
  } else {
    const u32 threads = lz4_decoder_threads(options, chunks.count, queue.limits());
    launch(lz4_decoder{}, threads, codecs::lz4::decoder_layout(threads).total_bytes);
  }
}

}  // namespace warppack::batch
