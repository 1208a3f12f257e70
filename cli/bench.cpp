#include <iostream>
#include <nlohmann/json.hpp>

#include "bench/measure.hpp"
#include "cli/progress.hpp"
#include "cli/workbench.hpp"
#include "warppack/core/host_bytes.hpp"
#include "warppack/io/pieces.hpp"

namespace warppack::cli {
namespace {

/// The sample, its frame and its copy must fit the program's memory together.
constexpr u64 most_sample_bytes = 192 << 20;

/// The shape of all of the input, or of its first piece if it is larger than a sample.
shape sample_shape(const array_request& request, io::input_file& input, u64 bytes_read) {
  if (input.peek(1).empty()) return request.shape_for(bytes_read);
  const shape whole = input.size() ? request.shape_for(*input.size())
                                   : request.extents.value_or(shape{max_elements});
  return io::piece_cutter(request.type, whole, request.coding.tile, most_sample_bytes).piece_at(0);
}

}  // namespace

exit_status benchmark(const options& given, io::input_file& input) {
  const array_request request(given);
  const device chosen(given);
  const host_bytes sample = make_host_bytes(most_sample_bytes);
  const u64 bytes_read = input.read({sample.get(), most_sample_bytes});
  const descriptor described(request.type, sample_shape(request, input, bytes_read),
                             request.coding);
  const std::span values(sample.get(), described.uncompressed_size());
  if (values.empty())
    throw error(error_kind::bad_data, "the file is empty, so there is nothing to time");

  const auto trip = chosen.is_gpu() ? bench::measure_on_gpu(described, values)
                                    : bench::measure_on_cpu(described, values, chosen.threads());
  const double ratio = bench::ratio(values.size(), trip.compressed_bytes);
  const double encoding = bench::gb_per_s(values.size(), trip.encode_seconds);
  const double decoding = bench::gb_per_s(values.size(), trip.decode_seconds);
  if (!given.json) {
    std::cout << input.name() << ": " << (input.peek(1).empty() ? "" : "the first ")
              << format_size(values.size()) << " -> " << format_size(trip.compressed_bytes)
              << ", ratio " << format_fixed(ratio, 3) << ", encode " << format_fixed(encoding, 2)
              << " GB/s, decode " << format_fixed(decoding, 2) << " GB/s on " << chosen.name()
              << '\n';
    return done;
  }
  auto rows = nlohmann::ordered_json::array();
  for (const auto& [op, speed] : {std::pair{"encode", encoding}, std::pair{"decode", decoding}}) {
    rows.push_back({{"suite", "file"},
                    {"input", input.name()},
                    {"impl", "warppack:" + given.pipeline},
                    {"op", op},
                    {"bytes", values.size()},
                    {"gb_per_s", speed},
                    {"ratio", ratio},
                    {"device", chosen.is_gpu() ? chosen.name() : "cpu"}});
  }
  std::cout << rows.dump(2, ' ', true, nlohmann::json::error_handler_t::replace) << '\n';
  return done;
}

}  // namespace warppack::cli
