#include "bench/chunks.hpp"
#include "bench/peers.hpp"
#include "bench/suites.hpp"

namespace warppack::bench {
namespace {

constexpr u64 matrix_columns = 4096;

/// A way of calling warppack on a file.
struct variant {
  std::string impl;
  compress_options options;
  bool as_matrix = false;

  descriptor describe(dtype type, u64 bytes) const {
    const u64 elements = bytes / size_of(type);
    return {type, as_matrix ? shape{elements / matrix_columns, matrix_columns} : shape{elements},
            options};
  }

  /// A matrix drops the elements after its last whole row.
  static std::span<const std::byte> part_for(const descriptor& described,
                                             std::span<const std::byte> bytes) {
    return bytes.first(described.uncompressed_size());
  }

  double ratio_on(const corpus_file& file) const {
    const descriptor described = describe(file.type, file.bytes.size());
    return ratio(described.uncompressed_size(),
                 cpu::compress(described, {part_for(described, file.bytes)}).size());
  }
};

void time_on_gpu(const std::string& suite, const corpus_file& file,
                 std::span<const std::byte> bytes, const std::string& line,
                 const run_options& options, report& results) {
  const std::string card = engine::cuda::device_name();
  for (const variant& way : {variant{line, {.pipeline = line}},
                             {line + " [no checksums]", {.pipeline = line, .checksums = false}},
                             {line + " [2-D]", {.pipeline = line}, true}}) {
    const descriptor described = way.describe(file.type, bytes.size());
    results.add({suite, file.name, "warppack:" + way.impl, card}, described.uncompressed_size(),
                measure_on_gpu(described, variant::part_for(described, bytes)), way.ratio_on(file));
  }
  if (!is_float(file.type)) {
    const auto own = own_chunk_codec(batch::chunk_codec::ans);
    results.add({suite, file.name, own->name(), card}, bytes.size(),
                measure_chunks(*own, bytes, peer_chunk_bytes),
                ratio(file.bytes.size(),
                      measure_chunks(*own, file.bytes, peer_chunk_bytes).compressed_bytes));
  }
  if (!options.with_peers) return;

  std::vector<const char*> modes{is_float(file.type) ? "ans-f16" : "ans"};
  if (file.type == dtype::f32) modes.push_back("ans-f32");
  for (const char* mode : modes) {
    for (const auto& peer : nvcomp_codecs(mode)) {
      // Chunks are independent, so repeats cannot help. But nvCOMP splits them finer in a small
      // batch, so it gets the better of its two ratios.
      const u64 compressed = measure_chunks(*peer, file.bytes, peer_chunk_bytes).compressed_bytes;
      const round_trip timed = measure_chunks(*peer, bytes, peer_chunk_bytes);
      results.add({suite, file.name, peer->name(), card}, bytes.size(), timed,
                  std::max(ratio(file.bytes.size(), compressed),
                           ratio(bytes.size(), timed.compressed_bytes)));
    }
  }
}

void time_on_cpu(const std::string& suite, const corpus_file& file,
                 std::span<const std::byte> bytes, const std::string& line,
                 const run_options& options, report& results) {
  const variant way{line, {.pipeline = line}};
  results.add({suite, file.name, "warppack:" + line, "cpu"}, bytes.size(),
              measure_on_cpu(way.describe(file.type, bytes.size()), bytes, 1), way.ratio_on(file));
  if (options.with_peers) {
    results.add({suite, file.name, zstd_name(1), "cpu"}, bytes.size(), measure_zstd(bytes, 1),
                ratio(file.bytes.size(), measure_zstd(file.bytes, 1).compressed_bytes));
  }
}

void run_suite(const std::string& suite, const std::string& folder, const std::string& own_line,
               const run_options& options, report& results) {
  const std::string& line = options.pipeline.empty() ? own_line : options.pipeline;
  for (const corpus_file& file : read_corpus(options.corpus, folder, options.filter)) {
    const auto bytes = repeat_to(file.bytes, options.bytes);
    if (options.on_gpu) time_on_gpu(suite, file, bytes, line, options, results);
    if (options.on_cpu) time_on_cpu(suite, file, bytes, line, options, results);
  }
}

}  // namespace

void run_ans_suite(const run_options& options, report& results) {
  run_suite("ans", "bytes", "ans", options, results);
}

void run_floats_suite(const run_options& options, report& results) {
  run_suite("floats", "tensors", "float_split > ans", options, results);
}

}  // namespace warppack::bench
