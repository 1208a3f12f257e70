// The results, printed as they come and saved as JSON at the end.
#pragma once

#include <filesystem>

#include "bench/measure.hpp"

namespace warppack::bench {

struct subject {
  std::string suite;
  std::string input;
  std::string impl;
  std::string device;
};

class report {
 public:
  /// `timed` was measured on `bytes` bytes, and `file_ratio` on the file itself. A direction that
  /// took no time was not measured.
  void add(const subject& what, u64 bytes, const round_trip& timed, double file_ratio);

  /// For an operation other than encoding and decoding.
  void add_operation(const subject& what, const std::string& op, u64 bytes, double seconds,
                     double frame_ratio, u64 workspace_bytes = 0);

  /// Counts the bytes read and the bytes written.
  void add_copy(const subject& what, u64 bytes, double seconds);

  /// `text` will end the summary.
  void add_to_summary(const std::string& text) { closing_ += text; }

  /// The geometric means over each suite's files.
  void print_summary() const;
  void save(const std::filesystem::path& path) const;

 private:
  struct row {
    subject what;
    std::string op;
    u64 bytes;
    double gb_per_s;
    double ratio;
    u64 workspace_bytes;
  };

  std::vector<row> rows_;
  std::string closing_;
};

}  // namespace warppack::bench
