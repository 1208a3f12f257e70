// The launches for a call. `Queue` is as in engine/cuda/enqueue.cuh.
#pragma once

#include "warppack/batch/blosc/blosclz.cuh"
#include "warppack/batch/blosc/kernels.cuh"
#include "warppack/batch/deflate/decoder.cuh"
#include "warppack/batch/kernels.cuh"
#include "warppack/batch/zstd/decoder.cuh"
#include "warppack/core/error.hpp"
#include "warppack/engine/cuda/route/route.hpp"

namespace warppack::batch {

template <class Queue>
class launcher {
 public:
  launcher(Queue& queue, const chunk_options& options, const chunk_arrays& chunks, chunk_task task)
      : queue_(queue),
        options_(options),
        parts_(chunks.count * parts_per_chunk(options)),
        job_{chunks, task, options.codec, options.element_bytes,
             workspace_layout(options.workspace, parts_, options.codec == chunk_codec::blosc)} {}

  void run() {
    const bool compresses = job_.task == chunk_task::compress;
    switch (options_.codec) {
      case chunk_codec::lz4: return compresses ? match<chunk_codec::lz4>() : expand<lz4_decoder>();
      case chunk_codec::ans: return code_ans();
      case chunk_codec::snappy:
        return compresses ? match<chunk_codec::snappy>() : expand<snappy::decoder>();
      case chunk_codec::zstd: return decode_zstd();
      case chunk_codec::deflate:
      case chunk_codec::zlib:
      case chunk_codec::gzip: return expand<deflate::decoder>();
      case chunk_codec::blosc: return decode_blosc();
    }
  }

 private:
  static constexpr u32 resident_threads = 1024;

  static u32 blocks_for(u64 items, u32 items_each = 1) {
    return static_cast<u32>(lesser<u64>(ceil_div<u64>(items, items_each), 0x7fffffff));
  }

  template <class Coder>
  void code_each(u32 threads, u32 shared_bytes) {
    queue_.template launch<chunk_kernel<Coder>>({blocks_for(parts_), threads, shared_bytes}, job_);
  }

  template <chunk_codec Codec>
  void match() {
    code_each<matching_encoder<Codec>>(matching_encoder<Codec>::max_threads,
                                       codecs::matching::matcher_layout().total_bytes);
  }

  template <u32 FloatBytes>
  void code_ans_of_width() {
    constexpr ans_chunk::layout form{FloatBytes};
    constexpr u32 threads = 32 * ans_warps;
    if (job_.task == chunk_task::compress) {
      code_each<ans_encoder<FloatBytes>>(threads,
                                         form.compress_scratch_bytes(ans_warps, max_chunk_bytes));
    } else {
      code_each<ans_decoder<FloatBytes>>(threads, form.decompress_scratch_bytes(ans_warps));
    }
  }

  void code_ans() {
    switch (ans_chunk::layout::of(options_.type).float_bytes) {
      case 0: return code_ans_of_width<0>();
      case 1: return code_ans_of_width<1>();
      case 2: return code_ans_of_width<2>();
      case 4: return code_ans_of_width<4>();
      default: return code_ans_of_width<8>();
    }
  }

  /// Small chunks cannot keep a large block busy, and a few large ones need large blocks to fill
  /// the device.
  template <class Decoder>
  u32 threads_for(u64 count) const {
    if (options_.typical_chunk_bytes <= 8 << 10) return Decoder::fewest_threads;
    const engine::cuda::device_limits device = queue_.limits();
    u32 threads = most_decoder_threads;
    while (threads > 128 && (count * threads > u64{resident_threads} * device.multiprocessors ||
                             Decoder::shared_bytes(threads) > device.shared_bytes)) {
      threads /= 2;
    }
    return threads;
  }

  template <class Decoder>
  void expand() {
    const u32 threads = threads_for<Decoder>(parts_);
    code_each<expanding_coder<Decoder>>(threads, Decoder::shared_bytes(threads));
  }

  void skim() {
    using kernel = zstd::skim_kernel;
    const engine::cuda::device_limits device = queue_.limits();
    queue_.template launch<kernel>(
        {device.multiprocessors, kernel::max_threads, device.shared_bytes},
        zstd::skim_job{job_.space, kernel::lanes_in(device.shared_bytes)});
  }

  void decode_zstd() {
    if (job_.space.head != nullptr) {
      constexpr u32 threads = zstd_listing_kernel::max_threads;
      queue_.zero(job_.space.head, sizeof(workspace_head));
      queue_.template launch<zstd_listing_kernel>(
          {blocks_for(job_.space.listed_parts, threads), threads, 0}, job_);
      skim();
    }
    expand<zstd::decoder>();
  }

  template <class Decoder>
  void decode_blosc_streams(blosc::job job, blosc::inner_codec codec) {
    job.codec = codec;
    // A chunk may have just one block, however many parts it was given.
    const u32 threads = threads_for<Decoder>(job.chunks.count);
    const u32 resident = resident_threads / threads * queue_.limits().multiprocessors;
    queue_.template launch<blosc::decode_kernel<Decoder>>(
        {lesser(blocks_for(parts_), resident), threads, Decoder::shared_bytes(threads)}, job);
  }

  void decode_blosc() {
    const bool decodes = job_.task == chunk_task::decompress;
    if (decodes && job_.space.head == nullptr) {
      throw error(error_kind::usage,
                  "on a GPU, blosc chunks need a workspace; see batch::cuda::workspace_size");
    }
    const blosc::job job{job_.chunks, job_.task, decodes ? parts_per_chunk(options_) : 1,
                         job_.space};
    constexpr u32 threads = blosc::survey_kernel::max_threads;
    if (decodes) queue_.zero(job_.space.head, sizeof(workspace_head));
    queue_.template launch<blosc::survey_kernel>({blocks_for(job.parts(), threads), threads, 0},
                                                 job);
    if (!decodes) return;
    skim();
    decode_blosc_streams<token_decoder<blosc::blosclz_format>>(job, blosc::inner_codec::blosclz);
    decode_blosc_streams<lz4_decoder>(job, blosc::inner_codec::lz4);
    decode_blosc_streams<snappy::decoder>(job, blosc::inner_codec::snappy);
    decode_blosc_streams<deflate::decoder>(job, blosc::inner_codec::zlib);
    decode_blosc_streams<zstd::decoder>(job, blosc::inner_codec::zstd);
  }

  Queue& queue_;
  const chunk_options& options_;
  u64 parts_;
  batch_job job_;
};

template <class Queue>
void enqueue(Queue& queue, const chunk_options& options, const chunk_arrays& chunks,
             chunk_task task) {
  check_call(options, chunks, task);
  if (chunks.count != 0) launcher(queue, options, chunks, task).run();
}

}  // namespace warppack::batch
