#pragma once

#include "bench/measure.hpp"

namespace warppack::bench {

/// Speeds as multiples of another's. A direction that was not measured has 0.
struct speed_ratios {
  double encoding;
  double decoding;
};

/// For two runs over the same number of values.
speed_ratios speeds_of(const round_trip& work, const round_trip& against);

/// For each row, the geometric mean and the lowest of its inputs' ratios.
class ratio_table {
 public:
  void add(const std::string& label, const round_trip& work, const round_trip& against);
  void add(const std::string& label, speed_ratios ratios, u64 workspace_bytes = 0);

  /// Rows come in the order in which they were first added.
  std::string text(std::string_view title) const;

 private:
  struct row {
    std::string label;
    std::vector<double> encoding = {};
    std::vector<double> decoding = {};
    u64 workspace_bytes = 0;  ///< The largest of the work's.
  };

  std::vector<row> rows_;
};

}  // namespace warppack::bench
