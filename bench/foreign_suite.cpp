#include <blosc.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include "bench/chunks.hpp"
#include "bench/peers.hpp"
#include "bench/suites.hpp"

namespace warppack::bench {
namespace {

using input_bytes = std::span<const std::byte>;
using output_bytes = std::span<std::byte>;

u64 write_zstd(input_bytes input, output_bytes output) {
  return ZSTD_compress(output.data(), output.size(), input.data(), input.size(), 3);
}

u64 write_snappy(input_bytes input, output_bytes output) {
  std::size_t size = output.size();
  snappy_compress(reinterpret_cast<const char*>(input.data()), input.size(),
                  reinterpret_cast<char*>(output.data()), &size);
  return size;
}

u64 write_deflate(input_bytes input, output_bytes output) {
  z_stream stream{};
  deflateInit2(&stream, 6, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<std::byte*>(input.data()));
  stream.avail_in = static_cast<uInt>(input.size());
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = static_cast<uInt>(output.size());
  deflate(&stream, Z_FINISH);
  deflateEnd(&stream);
  return stream.total_out;
}

/// Zarr 2's default: LZ4 at level 5, after a byte shuffle.
chunk_writer blosc_writer(dtype type) {
  return [width = size_of(type)](input_bytes input, output_bytes output) -> u64 {
    return blosc_compress_ctx(5, BLOSC_SHUFFLE, width, input.size(), input.data(), output.data(),
                              output.size(), "lz4", 0, 1);
  };
}

void time_format(batch::chunk_codec format, const written_chunks& chunks, const corpus_file& file,
                 const std::string& cut_name, const run_options& options, report& results) {
  auto codecs = options.with_peers ? nvcomp_codecs(std::string(name_of(format)).c_str())
                                   : std::vector<std::unique_ptr<chunk_codec>>{};
  codecs.insert(codecs.begin(), own_chunk_codec(format));
  for (const auto& codec : codecs) {
    const subject what{"foreign", file.name, codec->name() + cut_name, engine::cuda::device_name()};
    const round_trip trip = chunks.measure(*codec, format == batch::chunk_codec::snappy);
    results.add(what, chunks.size(), trip, ratio(chunks.size(), trip.compressed_bytes));
  }
}

}  // namespace

void run_foreign_suite(const run_options& options, report& results) {
  using enum batch::chunk_codec;
  if (!options.on_gpu) return;
  struct cut {
    const char* name;
    u64 chunk_bytes;
    u64 total_bytes;
  };
  for (const std::string folder : {"bytes", "columns"}) {
    for (const corpus_file& file : read_corpus(options.corpus, folder, options.filter)) {
      // A chunk of a shorter file, repeated, would be nothing but repeats.
      if (file.bytes.size() < peer_chunk_bytes) continue;
      const auto repeated = repeat_to(file.bytes, greater<u64>(options.bytes, 64 << 20));
      const std::pair<batch::chunk_codec, chunk_writer> formats[] = {
          {zstd, write_zstd},
          {snappy, write_snappy},
          {deflate, write_deflate},
          {blosc, blosc_writer(file.type)}};
      for (const cut& way : {cut{" [64 KiB]", peer_chunk_bytes, options.bytes},
                             {" [64 x 1 MiB]", 1 << 20, 64 << 20}}) {
        for (const auto& [format, write] : formats) {
          time_format(format, {{repeated.data(), way.total_bytes}, way.chunk_bytes, write}, file,
                      way.name, options, results);
        }
      }
    }
  }
}

}  // namespace warppack::bench
