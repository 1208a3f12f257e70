#include "warppack/batch/cpu.hpp"

#include <atomic>
#include <memory>

#include "warppack/batch/ans_chunk_cpu.hpp"
#include "warppack/batch/cpu_coders.hpp"
#include "warppack/codecs/lz4/block_format.hpp"
#include "warppack/codecs/lz4/codec.hpp"
#include "warppack/core/threads.hpp"
#include "warppack/core/watch.hpp"

namespace warppack::batch::cpu {
namespace {

verdict code_lz4(const chunk& one, chunk_task task) {
  const std::span input(one.input, one.size);
  const std::span output(one.output, one.capacity);
  if (task != chunk_task::compress) return verdict::of(codecs::lz4::decode_block(input, output));
  const u32 size = codecs::lz4::encode_block(input, output);
  // liblz4 does not say how much room it lacked.
  return {chunk_status::ok, size != 0 ? size : codecs::lz4::block_bound(one.size)};
}

chunk_coder make_ans_coder(dtype type) {
  return [ans = std::make_shared<ans_chunk::cpu_coder>(type)](const chunk& one, chunk_task task) {
    if (task == chunk_task::measure) return verdict::of(ans->measure(one));
    return verdict::of(task == chunk_task::compress ? ans->compress(one) : ans->decompress(one));
  };
}

chunk_coder make_coder(const chunk_options& options) {
  switch (options.codec) {
    case chunk_codec::lz4: return code_lz4;
    case chunk_codec::ans: return make_ans_coder(options.type);
    case chunk_codec::snappy: return make_snappy_coder();
    case chunk_codec::zstd: return make_zstd_decoder();
    case chunk_codec::blosc: return decode_blosc;
    default: return make_deflate_decoder(options.codec);
  }
}

void run(const chunk_options& options, const chunk_arrays& chunks, chunk_task task, u32 threads) {
  check_call(options, chunks, task);
  std::atomic<u64> next = 0;
  run_workers(thread_count(threads, chunks.count), [&](u32) {
    const chunk_coder code = make_coder(options);
    for (u64 index = next++; index < chunks.count; index = next++) {
      watch::check();
      const chunk one(chunks, index, task);
      one.report(chunks, index, task,
                 one.is_too_large(task) ? verdict{chunk_status::too_large} : code(one, task));
    }
  });
}

}  // namespace

void compress(const chunk_options& options, const chunk_arrays& chunks, u32 threads) {
  run(options, chunks, chunk_task::compress, threads);
}

void decompress(const chunk_options& options, const chunk_arrays& chunks, u32 threads) {
  run(options, chunks, chunk_task::decompress, threads);
}

void query_sizes(const chunk_options& options, const chunk_arrays& chunks, u32 threads) {
  run(options, chunks, chunk_task::measure, threads);
}

}  // namespace warppack::batch::cpu
