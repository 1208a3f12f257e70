// The kernels that give each chunk a block.
#pragma once

#include "warppack/batch/ans_chunk.cuh"
#include "warppack/batch/snappy/coder.cuh"
#include "warppack/batch/zstd/skimmer.cuh"
#include "warppack/codecs/lz4/block.cuh"

namespace warppack::batch {

using codecs::matching::expansion;

struct batch_job {
  chunk_arrays chunks;
  chunk_task task;
  chunk_codec codec;
  u32 element_bytes;
  workspace_layout space;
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
                                                      : Coder::code(block, job, one, index);
      if (block.thread() == 0) one.report(job.chunks, index, job.task, made);
      block.sync();
    }
  }
};

template <chunk_codec Codec>
struct matching_encoder {
  static constexpr u32 max_threads = 32 * codecs::matching::most_matching_warps;
  static constexpr u32 min_blocks = 4;

  WARPPACK_DEVICE static verdict code(simt::block block, const batch_job& job, const chunk& one,
                                      u64) {
    const codecs::matching::match_input input{one.input, one.size, job.element_bytes};
    if constexpr (Codec == chunk_codec::lz4) {
      return {chunk_status::ok, codecs::lz4::encode_block(block, input, one.output, one.capacity,
                                                          block.shared_memory())};
    } else {
      return {chunk_status::ok,
              snappy::encode(block, input, one.output, one.capacity, block.shared_memory())};
    }
  }
};

struct lz4_decoder : token_decoder<codecs::lz4::token_format> {
  using token_decoder::token_decoder;

  WARPPACK_DEVICE static verdict decode(simt::block block, const chunk& one) {
    if (one.size == 0 || one.size > codecs::lz4::max_block_bytes) return {};
    return token_decoder::decode(block, one);
  }
};

template <class Decoder>
struct expanding_coder {
  static constexpr u32 max_threads = most_decoder_threads;
  static constexpr u32 min_blocks = 1;

  WARPPACK_DEVICE static verdict code(simt::block block, const batch_job& job, const chunk& one,
                                      u64 index) {
    return Decoder({job.codec, job.space, index}).decode(block, one);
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

  WARPPACK_DEVICE static verdict code(simt::block block, const batch_job&, const chunk& one, u64) {
    return {chunk_status::ok, is_vector_aligned(one)
                                  ? compress<simt::alignment::natural>(block, one)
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

  WARPPACK_DEVICE static verdict code(simt::block block, const batch_job& job, const chunk& one,
                                      u64) {
    const expansion measured = ans_chunk::layout{FloatBytes}.measure(
        ans_chunk::header_reader<simt::alignment::unknown>{one.input}, one.size);
    const u32 size = simt::warp{}.shuffle(measured.size, 0);
    if (simt::warp{}.ballot(measured.sound) == 0 || job.task == chunk_task::measure ||
        size > one.capacity) {
      return verdict::of(measured);
    }
    return verdict::of({is_vector_aligned(one)
                            ? decompress<simt::alignment::natural>(block, one, size)
                            : decompress<simt::alignment::unknown>(block, one, size),
                        size});
  }
};

/// A thread for each chunk lists its blocks for `zstd::skim_kernel`.
struct zstd_listing_kernel {
  using job_type = batch_job;
  static constexpr u32 max_threads = 32;
  static constexpr u32 min_blocks = 1;

  WARPPACK_DEVICE static void run(const batch_job& job) {
    const simt::block block;
    const u64 index = u64{block.index()} * block.size() + block.thread();
    if (index >= job.space.listed_parts) return;
    const chunk one(job.chunks, index, job.task);
    zstd::block_lister(job.space, index).list({one.input, one.size}, one.capacity);
  }
};

}  // namespace warppack::batch
