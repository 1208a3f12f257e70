#include <algorithm>
#include <iostream>

#include "bench/peers.hpp"
#include "bench/suites.hpp"
#include "bench/timed_field.hpp"

namespace warppack::bench {
namespace {

/// A peer that breaks the bound is still timed, with a note.
round_trip measure_lossy_peer(const lossy_codec& peer, const timed_field& field,
                              std::span<const std::byte> values, cuda_stream stream) {
  const buffer input = upload(values, stream);
  const buffer compressed(peer.max_output(), stream, cuda::device_memory());
  const buffer restored(values.size(), stream, cuda::device_memory());
  round_trip trip;
  trip.encode_seconds = median_on_gpu(stream, compressed.span(),
                                      [&] { peer.compress(input.data(), compressed.data()); });
  trip.compressed_bytes = peer.compressed_size(compressed.data());
  trip.decode_seconds = median_on_gpu(stream, restored.span(),
                                      [&] { peer.decompress(compressed.data(), restored.data()); });
  const recorded_bound promised{field.bound.kind, field.bound.amount, field.bound.amount};
  const u64 outside =
      count_outside(field.file.type, values, download(restored.span(), stream), promised);
  if (outside != 0) {
    std::cerr << peer.name() << " leaves " << outside << " values of " << field.file.name
              << " outside the bound\n";
  }
  return trip;
}

void time_lossy_peers(const timed_field& field, std::span<const std::byte> repeated,
                      report& results) {
  const engine::cuda::owned_stream stream;
  const auto peers_for = [&](u64 bytes) {
    return nvcomp_lossy_codecs(
        {bytes, field.file.type == dtype::f64, field.bound.amount, stream.get()});
  };
  const auto for_file = peers_for(field.file.bytes.size());
  const auto for_repeated = peers_for(repeated.size());
  for (std::size_t i = 0; i < for_file.size(); ++i) {
    const round_trip of_file =
        measure_lossy_peer(*for_file[i], field, field.file.bytes, stream.get());
    results.add({"fields", field.label, for_file[i]->name(), engine::cuda::device_name()},
                repeated.size(),
                measure_lossy_peer(*for_repeated[i], field, repeated, stream.get()),
                ratio(field.file.bytes.size(), of_file.compressed_bytes));
  }
}

void time_field(const timed_field& field, std::span<const std::byte> repeated,
                const std::string& label, const compress_options& chosen,
                const run_options& options, report& results) {
  const corpus_file& file = field.file;
  const descriptor own(file.type, field.extents, chosen);
  const double file_ratio = ratio(file.bytes.size(), cpu::compress(own, {file.bytes}).size());
  const descriptor described = field.describe_repeated(chosen);
  subject what{"fields", field.label, "warppack:" + label, "cpu"};
  if (options.on_cpu) {
    results.add(what, repeated.size(), measure_on_cpu(described, repeated, 1), file_ratio);
  }
  if (!options.on_gpu) return;
  what.device = engine::cuda::device_name();
  results.add(what, repeated.size(), measure_on_gpu(described, repeated), file_ratio);
}

/// Each fill takes the last value before it, or else the first, as it does in a codec's codes.
corpus_file without_fills(const timed_field& field) {
  corpus_file plain = field.file;
  const std::size_t width = size_of(plain.type);
  const auto element = [&](std::size_t at) { return std::span(plain.bytes).subspan(at, width); };
  const auto is_data = [&](std::size_t at) {
    return compare(plain.type, element(at), element(at), {field.bound.kind}).compared != 0;
  };
  std::size_t source = 0;
  while (source + width < plain.bytes.size() && !is_data(source)) source += width;
  for (std::size_t at = 0; at < plain.bytes.size(); at += width) {
    if (is_data(at)) {
      source = at;
    } else if (at != source) {
      std::ranges::copy(element(source), element(at).begin());
    }
  }
  return plain;
}

}  // namespace

void run_fields_suite(const run_options& options, report& results) {
  std::vector<std::string> lines{"fast", "auto", "small"};
  if (!options.pipeline.empty()) lines = {options.pipeline};
  for (const corpus_file& file : read_corpus(options.corpus, "fields", options.filter)) {
    const timed_field field(file, options.bytes);
    const auto repeated =
        repeat_to(file.bytes, *element_count(field.repeated_extents) * size_of(file.type));
    for (const std::string& line : lines) {
      time_field(field, repeated, line, {.pipeline = line, .bound = field.bound}, options, results);
    }
    if (options.pipeline.empty()) {
      time_field(field, repeated, "auto [relative]",
                 {.bound = error_bound::relative(timed_fraction)}, options, results);
      time_field(field, repeated, "auto [lossless]", {}, options, results);
    }
    if (field.has_fills && options.pipeline.empty()) {
      const corpus_file plain = without_fills(field);
      const timed_field same(plain, options.bytes);
      time_field(same, repeat_to(plain.bytes, repeated.size()), "fast [without fills]",
                 {.pipeline = "fast", .bound = field.bound}, options, results);
    }
    if (options.on_gpu && options.with_peers) time_lossy_peers(field, repeated, results);
  }
}

}  // namespace warppack::bench
