#include "warppack/batch/cpu.hpp"

#include <algorithm>
#include <atomic>

#include "warppack/batch/ans_chunk.hpp"
#include "warppack/codecs/lz4/block_format.hpp"
#include "warppack/codecs/lz4/codec.hpp"
#include "warppack/core/host_bytes.hpp"
#include "warppack/core/threads.hpp"

namespace warppack::batch::cpu {
namespace {

using codecs::matching::expansion;

codecs::step step_over(const codecs::stage& stage, const std::byte* values, u32 chunk_bytes,
                       u32 segment) {
  codecs::step work{};
  work.stage = &stage;
  work.values = {const_cast<std::byte*>(values) + std::size_t{segment} * ans_chunk::segment_bytes,
                 ans_chunk::segment_size(chunk_bytes, segment)};
  return work;
}

expansion compress_ans(const chunk& one, std::byte* section) {
  const codecs::stage stage = ans_chunk::stage();
  u32 size = 0;
  for (u32 segment = 0; segment < ans_chunk::segment_count(one.size); ++segment) {
    codecs::step work = step_over(stage, one.input, one.size, segment);
    const ans_chunk::header header{ans_chunk::magic, one.size,
                                   codecs::ans::definition.encode(work, section), 0};
    const u32 at = size;
    size += u32{sizeof header} + header.section_bytes;
    if (size > one.capacity) continue;
    store_le(one.output + at, header);
    std::copy_n(section, header.section_bytes, one.output + at + sizeof header);
  }
  return {true, size};
}

expansion decompress_ans(const chunk& one, chunk_task task) {
  const expansion measured = ans_chunk::measure(one.input, one.size);
  if (!measured.sound || task == chunk_task::measure || measured.size > one.capacity)
    return measured;
  const codecs::stage stage = ans_chunk::stage();
  const std::byte* next = one.input;
  for (u32 segment = 0; segment < ans_chunk::segment_count(measured.size); ++segment) {
    const std::span section(next + sizeof(ans_chunk::header),
                            load_le<ans_chunk::header>(next).section_bytes);
    if (!codecs::ans::definition.decode(step_over(stage, one.output, measured.size, segment),
                                        section)) {
      return {false, 0};
    }
    next = section.data() + section.size();
  }
  return measured;
}

expansion compress_lz4(const chunk& one) {
  const u32 size = codecs::lz4::encode_block({one.input, one.size}, {one.output, one.capacity});
  // liblz4 does not say how much room it lacked.
  return {true, size != 0 ? size : codecs::lz4::block_bound(one.size)};
}

expansion code(const chunk& one, chunk_codec codec, chunk_task task, std::byte* section) {
  if (one.is_too_large(task)) return {false, 0};
  if (codec == chunk_codec::ans) {
    return task == chunk_task::compress ? compress_ans(one, section) : decompress_ans(one, task);
  }
  if (task == chunk_task::compress) return compress_lz4(one);
  return codecs::lz4::decode_block({one.input, one.size}, {one.output, one.capacity});
}

void run(const chunk_options& options, const chunk_arrays& chunks, chunk_task task, u32 threads) {
  check_call(options, chunks, task != chunk_task::measure);
  const u32 workers = thread_count(threads, chunks.count);
  const std::size_t section_bytes = codecs::ans::definition.needs(ans_chunk::stage()).section;
  const host_bytes sections = make_host_bytes(workers * section_bytes);
  std::atomic<u64> next = 0;
  run_workers(workers, [&](u32 worker) {
    for (u64 index = next++; index < chunks.count; index = next++) {
      const chunk one(chunks, index, task);
      one.report(chunks, index, task,
                 code(one, options.codec, task, sections.get() + worker * section_bytes));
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
