#include "bench/report.hpp"

#include <cmath>
#include <cstdio>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

namespace warppack::bench {

void report::add(const subject& what, u64 bytes, const round_trip& timed, double file_ratio) {
  std::printf("%-9s %-32s %-46s ratio %7.3f", what.suite.c_str(), what.input.c_str(),
              what.impl.c_str(), file_ratio);
  for (const auto& [op, seconds] :
       {std::pair{"encode", timed.encode_seconds}, std::pair{"decode", timed.decode_seconds}}) {
    if (seconds == 0) continue;
    rows_.push_back({what, op, bytes, gb_per_s(bytes, seconds), file_ratio, timed.workspace_bytes});
    std::printf("  %s %8.2f", op, rows_.back().gb_per_s);
  }
  std::printf(" GB/s\n");
  std::fflush(stdout);
}

void report::add_operation(const subject& what, const std::string& op, u64 bytes, double seconds,
                           double frame_ratio, u64 workspace_bytes) {
  rows_.push_back({what, op, bytes, gb_per_s(bytes, seconds), frame_ratio, workspace_bytes});
  std::printf("%-9s %-32s %-32s ratio %7.3f  %-21s %8.2f GB/s %8.1f us\n", what.suite.c_str(),
              what.input.c_str(), what.impl.c_str(), frame_ratio, op.c_str(), rows_.back().gb_per_s,
              seconds * 1e6);
  std::fflush(stdout);
}

void report::add_copy(const subject& what, u64 bytes, double seconds) {
  rows_.push_back({what, "copy", 2 * bytes, gb_per_s(2 * bytes, seconds), 1, 0});
  std::printf("%-9s copy rate of %s: %.1f GB/s\n", what.suite.c_str(), what.device.c_str(),
              rows_.back().gb_per_s);
}

void report::print_summary() const {
  struct logarithms {
    double speed = 0;
    double ratio = 0;
    int files = 0;
  };
  std::map<std::array<std::string, 5>, logarithms> means;
  for (const row& result : rows_) {
    // An input is named "folder/file", perhaps followed by how it was cut.
    const std::string& input = result.what.input;
    const std::string group =
        input.substr(0, input.find('/')) + input.substr(std::min(input.find(" ["), input.size()));
    auto& sums = means[{result.what.suite, group, result.what.device, result.op, result.what.impl}];
    sums.speed += std::log(result.gb_per_s);
    sums.ratio += std::log(result.ratio);
    ++sums.files;
  }
  std::printf("\ngeometric means\n");
  for (const auto& [key, sums] : means) {
    std::printf("%-9s %-22s %-12s %-6s %-42s %8.2f GB/s  ratio %7.3f  files %d\n", key[0].c_str(),
                key[1].c_str(), key[2].c_str(), key[3].c_str(), key[4].c_str(),
                std::exp(sums.speed / sums.files), std::exp(sums.ratio / sums.files), sums.files);
  }
  std::printf("%s", closing_.c_str());
}

void report::save(const std::filesystem::path& path) const {
  auto rows = nlohmann::ordered_json::array();
  for (const row& result : rows_) {
    rows.push_back({{"suite", result.what.suite},
                    {"input", result.what.input},
                    {"impl", result.what.impl},
                    {"op", result.op},
                    {"bytes", result.bytes},
                    {"gb_per_s", result.gb_per_s},
                    {"ratio", result.ratio},
                    {"device", result.what.device},
                    {"workspace_bytes", result.workspace_bytes}});
  }
  std::ofstream file(path);
  file << rows.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
  if (!file.flush()) throw error(error_kind::io, "cannot write ", path.string());
}

}  // namespace warppack::bench
