#include "bench/ratio_table.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

namespace warppack::bench {
namespace {

constexpr int label_width = 40;
constexpr int cell_width = 9;

void write_mean_and_lowest(std::ostream& out, const std::vector<double>& ratios) {
  if (ratios.empty()) {
    out << std::setw(cell_width) << '-' << std::setw(cell_width) << '-';
    return;
  }
  double logarithms = 0;
  for (const double one : ratios) logarithms += std::log(one);
  out << std::setprecision(3) << std::setw(cell_width)
      << std::exp(logarithms / static_cast<double>(ratios.size())) << std::setw(cell_width)
      << std::ranges::min(ratios);
}

}  // namespace

speed_ratios speeds_of(const round_trip& work, const round_trip& against) {
  const auto speed = [](double own, double other) { return own == 0 ? 0 : other / own; };
  return {speed(work.encode_seconds, against.encode_seconds),
          speed(work.decode_seconds, against.decode_seconds)};
}

void ratio_table::add(const std::string& label, const round_trip& work, const round_trip& against) {
  add(label, speeds_of(work, against), work.workspace_bytes);
}

void ratio_table::add(const std::string& label, speed_ratios ratios, u64 workspace_bytes) {
  auto found = std::ranges::find(rows_, label, &row::label);
  if (found == rows_.end()) found = rows_.insert(found, row{label});
  const auto [encoding, decoding] = ratios;
  if (encoding != 0) found->encoding.push_back(encoding);
  if (decoding != 0) found->decoding.push_back(decoding);
  found->workspace_bytes = greater(found->workspace_bytes, workspace_bytes);
}

std::string ratio_table::text(std::string_view title) const {
  if (rows_.empty()) return {};
  std::ostringstream out;
  out << '\n'
      << title << ", and the largest workspace\n"
      << std::fixed << std::setw(label_width) << "";
  for (const char* heading : {"encoding", "lowest", "decoding", "lowest", "MiB", "inputs"}) {
    out << std::setw(cell_width) << heading;
  }
  for (const row& one : rows_) {
    out << '\n' << std::left << std::setw(label_width) << one.label << std::right;
    write_mean_and_lowest(out, one.encoding);
    write_mean_and_lowest(out, one.decoding);
    out << std::setprecision(1) << std::setw(cell_width)
        << static_cast<double>(one.workspace_bytes) / (1 << 20) << std::setw(cell_width)
        << greater(one.encoding.size(), one.decoding.size());
  }
  out << '\n';
  return out.str();
}

}  // namespace warppack::bench
