#include <iostream>

#include "bench/peers.hpp"
#include "bench/suites.hpp"

namespace warppack::bench {
namespace {

constexpr double timed_fraction = 1e-3;

/// A corpus file such as `name.17x96x192.f32`, and that repeated along its slowest axis.
struct timed_field {
  const corpus_file& file;
  shape extents;
  shape repeated_extents;
  std::vector<std::byte> repeated;
  error_bound bound;
  std::string label = file.name;  ///< Fields with fills have means of their own.

  timed_field(const corpus_file& from, u64 bytes)
      : file(from),
        extents(shape_in_name(from)),
        repeated_extents(extents),
        bound(error_bound::absolute(resolve(error_bound::relative(timed_fraction),
                                            find_range(from.type, {from.bytes}, {})))) {
    const u64 slice_bytes = from.bytes.size() / extents.front();
    repeated_extents.front() = greater(bytes / slice_bytes, extents.front());
    repeated = repeat_to(from.bytes, repeated_extents.front() * slice_bytes);
    const u64 plain = compare(from.type, from.bytes, from.bytes, {bound.kind}).compared;
    if (plain != element_count(extents)) label += " [with fills]";
  }
};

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

void time_lossy_peers(const timed_field& field, report& results) {
  const engine::cuda::owned_stream stream;
  const auto peers_for = [&](u64 bytes) {
    return nvcomp_lossy_codecs(
        {bytes, field.file.type == dtype::f64, field.bound.amount, stream.get()});
  };
  const auto for_file = peers_for(field.file.bytes.size());
  const auto for_repeated = peers_for(field.repeated.size());
  for (std::size_t i = 0; i < for_file.size(); ++i) {
    const round_trip of_file =
        measure_lossy_peer(*for_file[i], field, field.file.bytes, stream.get());
    results.add({"fields", field.label, for_file[i]->name(), engine::cuda::device_name()},
                field.repeated.size(),
                measure_lossy_peer(*for_repeated[i], field, field.repeated, stream.get()),
                ratio(field.file.bytes.size(), of_file.compressed_bytes));
  }
}

void time_field(const timed_field& field, const std::string& label, compress_options chosen,
                const run_options& options, report& results) {
  const corpus_file& file = field.file;
  const descriptor own(file.type, field.extents, chosen);
  const double file_ratio = ratio(file.bytes.size(), cpu::compress(own, {file.bytes}).size());
  chosen.pipeline = own.pipelines();
  const descriptor described(file.type, field.repeated_extents, chosen);
  subject what{"fields", field.label, "warppack:" + label, "cpu"};
  if (options.on_cpu) {
    results.add(what, field.repeated.size(), measure_on_cpu(described, field.repeated, 1),
                file_ratio);
  }
  if (!options.on_gpu) return;
  what.device = engine::cuda::device_name();
  results.add(what, field.repeated.size(), measure_on_gpu(described, field.repeated), file_ratio);
}

}  // namespace

void run_fields_suite(const run_options& options, report& results) {
  std::vector<std::string> lines{"fast", "auto", "small"};
  if (!options.pipeline.empty()) lines = {options.pipeline};
  for (const corpus_file& file : read_corpus(options.corpus, "fields", options.filter)) {
    const timed_field field(file, options.bytes);
    for (const std::string& line : lines) {
      time_field(field, line, {.pipeline = line, .bound = field.bound}, options, results);
    }
    if (options.pipeline.empty()) {
      time_field(field, "auto [relative]", {.bound = error_bound::relative(timed_fraction)},
                 options, results);
      time_field(field, "auto [lossless]", {}, options, results);
    }
    if (options.on_gpu && options.with_peers) time_lossy_peers(field, results);
  }
}

}  // namespace warppack::bench
