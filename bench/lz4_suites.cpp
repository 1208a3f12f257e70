#include "bench/chunks.hpp"
#include "bench/peers.hpp"
#include "bench/suites.hpp"
#include "warppack/codecs/lz4/codec.hpp"

namespace warppack::bench {
namespace {

constexpr u64 usual_chunk_bytes = 64 << 10;

u64 write_lz4(std::span<const std::byte> input, std::span<std::byte> output) {
  return codecs::lz4::encode_block(input, output);
}

std::vector<std::unique_ptr<chunk_codec>> lz4_codecs(const run_options& options) {
  auto codecs =
      options.with_peers ? nvcomp_codecs("lz4") : std::vector<std::unique_ptr<chunk_codec>>{};
  codecs.insert(codecs.begin(), own_chunk_codec(batch::chunk_codec::lz4));
  return codecs;
}

double ratio_on_file(const chunk_codec& codec, const corpus_file& file) {
  return ratio(file.bytes.size(),
               measure_chunks(codec, file.bytes, usual_chunk_bytes).compressed_bytes);
}

void time_presets(const corpus_file& file, std::span<const std::byte> bytes,
                  const run_options& options, report& results) {
  const std::string card = engine::cuda::device_name();
  for (const std::string preset : {"auto", "small"}) {
    const auto measure = [&](std::span<const std::byte> values) {
      return measure_on_gpu({dtype::u8, {values.size()}, {.pipeline = preset}}, values);
    };
    results.add({"lz4", file.name, "warppack:" + preset, card}, bytes.size(), measure(bytes),
                ratio(file.bytes.size(), measure(file.bytes).compressed_bytes));
  }
  if (!options.with_peers) return;
  for (const auto& peer : nvcomp_codecs("zstd")) {
    results.add({"lz4", file.name, peer->name(), card}, bytes.size(),
                measure_chunks(*peer, bytes, usual_chunk_bytes), ratio_on_file(*peer, file));
  }
}

}  // namespace

void run_lz4_suite(const run_options& options, report& results) {
  if (!options.on_gpu) return;
  for (const std::string folder : {"bytes", "columns"}) {
    for (const corpus_file& file : read_corpus(options.corpus, folder, options.filter)) {
      // A chunk of a shorter file, repeated, would be nothing but repeats.
      if (file.bytes.size() < usual_chunk_bytes) continue;
      const auto bytes = repeat_to(file.bytes, options.bytes);
      const written_chunks blocks(bytes, usual_chunk_bytes, write_lz4);
      for (const auto& codec : lz4_codecs(options)) {
        results.add({"lz4", file.name, codec->name(), engine::cuda::device_name()}, bytes.size(),
                    blocks.measure(*codec, true), ratio_on_file(*codec, file));
      }
      if (folder == "bytes") time_presets(file, bytes, options, results);
    }
  }
}

void run_lz4_small_suite(const run_options& options, report& results) {
  if (!options.on_gpu) return;
  struct cut {
    const char* name;
    u64 chunk_bytes;
    u64 total_bytes;
  };
  for (const corpus_file& file : read_corpus(options.corpus, "bytes", options.filter)) {
    const auto repeated = repeat_to(file.bytes, std::max<u64>(options.bytes, 100 << 20));
    for (const cut& way : {cut{"256 x 64 KiB", usual_chunk_bytes, 16 << 20},
                           {"4 KiB", 4 << 10, options.bytes},
                           {"100 x 1 MiB", 1 << 20, 100 << 20},
                           {"16 MiB", 16 << 20, options.bytes}}) {
      const written_chunks blocks({repeated.data(), way.total_bytes}, way.chunk_bytes, write_lz4);
      for (const auto& codec : lz4_codecs(options)) {
        const round_trip trip = blocks.measure(*codec, false);
        results.add({"lz4-small", concat(file.name, " [", way.name, ']'), codec->name(),
                     engine::cuda::device_name()},
                    way.total_bytes, trip, ratio(way.total_bytes, trip.compressed_bytes));
      }
    }
  }
}

}  // namespace warppack::bench
