#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/bounds.hpp"
#include "cli/device.hpp"
#include "cli/parts.hpp"
#include "cli/progress.hpp"
#include "warppack/core/host_bytes.hpp"
#include "warppack/io/containers.hpp"
#include "warppack/io/pieces.hpp"
#include "warppack/timing/timing.hpp"

namespace warppack::cli {
namespace {

/// The sample, its frame and its copy must fit the CLI's memory together.
constexpr u64 most_sample_bytes = 192 << 20;

/// The shape of all of the input, or of its first piece if it is larger than a sample.
shape sample_shape(const part& timed, io::input_file& input, u64 bytes_read) {
  const array_request& request = timed.request;
  if (bytes_read < most_sample_bytes || input.peek(1).empty()) return request.shape_for(bytes_read);
  return io::piece_cutter(request.type, timed.array.extents.value_or(shape{max_elements}),
                          request.coding.tile, most_sample_bytes)
      .piece_at(0);
}

struct measurement {
  u64 bytes;
  u64 compressed_bytes;
  double bits_per_value;
  double encoding;  ///< In GB/s.
  double decoding;
  recorded_bound bound = {};
  distortion found = {};

  double ratio() const { return timing::ratio(bytes, compressed_bytes); }
};

measurement measure(const descriptor& described, std::span<const std::byte> values,
                    const device& chosen) {
  const auto trip = chosen.is_gpu() ? timing::measure_on_gpu(described, values)
                                    : timing::measure_on_cpu(described, values, chosen.threads());
  measurement made{values.size(), trip.compressed_bytes,
                   8 / timing::ratio(described.elements(), trip.compressed_bytes),
                   timing::gb_per_s(values.size(), trip.encode_seconds),
                   timing::gb_per_s(values.size(), trip.decode_seconds)};
  if (described.bound() == bound_kind::none) return made;

  executor& on = chosen.on();
  const held_bytes frame = on.encode(described, {on.place(values).span()});
  const held<std::byte> restored = on.allocate_bytes(values.size());
  check(on.try_decode({described, frame.span(), {restored.span()}}));
  made.bound = read_bound(on.to_host(frame).span());
  made.found = compare(described.type(), values, on.to_host(restored).span(), made.bound);
  return made;
}

void print_line(const std::string& subject, const measurement& run, const device& chosen) {
  std::cout << subject << " -> " << format_size(run.compressed_bytes) << ", ratio "
            << format_fixed(run.ratio(), 3) << ", encode " << format_fixed(run.encoding, 2)
            << " GB/s, decode " << format_fixed(run.decoding, 2) << " GB/s on " << chosen.name()
            << '\n';
  if (run.bound.kind != bound_kind::none) std::cout << describe(run.bound, run.found.range) << '\n';
  std::cout << describe(run.found, run.bound.kind) << '\n';
}

void print_sweep(const std::string& subject, std::span<const measurement> runs,
                 const device& chosen) {
  const auto print_row = [](std::initializer_list<std::string> cells) {
    for (const std::string& cell : cells) std::cout << std::setw(12) << cell << ' ';
    std::cout << '\n';
  };
  const bound_kind kind = runs.front().bound.kind;
  const value_range range = runs.front().found.range;
  std::cout << subject << " on " << chosen.name();
  if (!range.empty()) {
    std::cout << ", range " << format_number(range.lowest) << " to "
              << format_number(range.highest);
  }
  std::cout << '\n';
  print_row({name_of(kind), "resolved", "max error", "PSNR dB", "ratio", "bits/value",
             "encode GB/s", "decode GB/s"});
  for (const measurement& run : runs) {
    const double most =
        kind == bound_kind::pointwise ? run.found.max_pointwise_error : run.found.max_error;
    print_row({format_number(run.bound.amount), format_number(run.bound.resolved),
               format_number(most), format_fixed(run.found.psnr(), 2), format_fixed(run.ratio(), 3),
               format_fixed(run.bits_per_value, 3), format_fixed(run.encoding, 2),
               format_fixed(run.decoding, 2)});
  }
}

void print_rows(const options& given, const io::input_file& input,
                std::span<const measurement> runs, const device& chosen) {
  auto rows = nlohmann::ordered_json::array();
  for (const measurement& run : runs) {
    for (const auto& [op, speed] : {std::pair{"encode", run.encoding}, {"decode", run.decoding}}) {
      rows.push_back({{"suite", "file"},
                      {"input", input.name()},
                      {"impl", "warppack:" + given.pipeline},
                      {"op", op},
                      {"bytes", run.bytes},
                      {"gb_per_s", speed},
                      {"ratio", run.ratio()},
                      {"device", chosen.is_gpu() ? chosen.name() : "cpu"},
                      {"bits_per_value", run.bits_per_value},
                      {"bound_kind", name_of(run.bound.kind)},
                      {"bound", run.bound.amount},
                      {"resolved_bound", run.bound.resolved},
                      {"max_error", run.found.max_error},
                      {"max_pointwise_error", run.found.max_pointwise_error},
                      {"psnr", run.found.psnr()}});
    }
  }
  std::cout << rows.dump(2, ' ', true, nlohmann::json::error_handler_t::replace) << '\n';
}

}  // namespace

exit_status benchmark(const options& given, io::input_file& input) {
  const input_parts layout(given, input);
  const part& timed = *std::ranges::max_element(layout.parts, {}, [](const part& own) {
    return std::tuple(own.request.is_lossy(), !own.array.is_framing, own.array.bytes());
  });
  const array_request& request = timed.request;
  device chosen(given);
  chosen.take_any_gpu();
  const host_bytes sample = make_host_bytes(most_sample_bytes);
  u64 before = 0;
  for (const part* own = layout.parts.data(); own != &timed; ++own) {
    before += own->array.bytes().value_or(0);
  }
  while (input.read({sample.get(), lesser(most_sample_bytes, before - input.position())}) != 0) {
  }
  const u64 most = layout.is_raw ? most_sample_bytes
                                 : lesser(most_sample_bytes, timed.array.bytes().value_or(~u64{0}));
  const shape extents = sample_shape(timed, input, input.read({sample.get(), most}));
  const std::span values(sample.get(), element_count(extents).value_or(0) * size_of(request.type));
  if (timed.array.big_endian) io::swap_bytes(request.type, values);
  if (values.empty())
    throw error(error_kind::bad_data, "the file is empty, so there is nothing to time");

  std::vector<measurement> runs;
  compress_options coding = timed.request.coding;
  for (const error_bound& bound : request.bounds) {
    coding.bound = bound;
    runs.push_back(measure({request.type, extents, coding}, values, chosen));
  }
  const std::string subject =
      concat(input.name(), ": ", layout.is_raw ? "" : quote(timed.array.name) + ", ",
             values.size() == timed.array.bytes() || input.peek(1).empty() ? "" : "the first ",
             format_size(values.size()));
  if (given.json) {
    print_rows(given, input, runs, chosen);
  } else if (runs.size() == 1) {
    print_line(subject, runs.front(), chosen);
  } else {
    print_sweep(subject, runs, chosen);
  }
  return done;
}

}  // namespace warppack::cli
