#include "warppack/batch/cpu.hpp"

#include <atomic>
#include <vector>

#include "warppack/batch/ans_chunk_cpu.hpp"
#include "warppack/codecs/lz4/block_format.hpp"
#include "warppack/codecs/lz4/codec.hpp"
#include "warppack/core/threads.hpp"
#include "warppack/core/watch.hpp"

namespace warppack::batch::cpu {
namespace {

using codecs::matching::expansion;

expansion compress_lz4(const chunk& one) {
  const u32 size = codecs::lz4::encode_block({one.input, one.size}, {one.output, one.capacity});
  // liblz4 does not say how much room it lacked.
  return {true, size != 0 ? size : codecs::lz4::block_bound(one.size)};
}

expansion code(const chunk& one, chunk_codec codec, chunk_task task, ans_chunk::cpu_coder& ans) {
  if (codec == chunk_codec::ans) {
    if (task == chunk_task::measure) return ans.measure(one);
    return task == chunk_task::compress ? ans.compress(one) : ans.decompress(one);
  }
  if (task == chunk_task::compress) return compress_lz4(one);
  return codecs::lz4::decode_block({one.input, one.size}, {one.output, one.capacity});
}

void run(const chunk_options& options, const chunk_arrays& chunks, chunk_task task, u32 threads) {
  check_call(options, chunks, task);
  const u32 workers = thread_count(threads, chunks.count);
  std::vector<ans_chunk::cpu_coder> coders;
  coders.reserve(workers);
  for (u32 worker = 0; worker < workers; ++worker) coders.emplace_back(options.type);
  std::atomic<u64> next = 0;
  run_workers(workers, [&](u32 worker) {
    for (u64 index = next++; index < chunks.count; index = next++) {
      watch::check();
      const chunk one(chunks, index, task);
      one.report(chunks, index, task,
                 one.is_too_large(task)
                     ? verdict{chunk_status::too_large}
                     : verdict::of(code(one, options.codec, task, coders[worker])));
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
