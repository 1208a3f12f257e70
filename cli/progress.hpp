// What a command says on the standard error: a bar while it runs, complaints, and one last line.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include "cli/options.hpp"

namespace warppack::cli {

/// As in "4.19 MB".
std::string format_size(u64 bytes);
std::string format_fixed(double value, int decimals);

/// Threads may share it.
class progress {
 public:
  progress(const options& given, const io::input_file& input);
  /// For the folder `given.input`, whose files have their own bars.
  explicit progress(const options& given);
  progress(const progress&) = delete;
  progress& operator=(const progress&) = delete;
  ~progress();

  /// `input_bytes` of the input are done. The bar shows only on a terminal.
  void advance_to(u64 input_bytes);

  /// A line that -q leaves out.
  void note(const std::string& line);

  /// A line about the input that even -q prints.
  void warn(const std::string& line);

  /// Warns of damage in the input, and counts it.
  void complain(const std::string& damage);
  u64 complaints() const { return complaints_; }

  /// "subject: 4.19 MB -> 2.74 MB, ratio 1.529, 812 MB/s on cpu (2 threads)". The speed counts
  /// uncompressed bytes.
  void finish(const std::string& subject, u64 uncompressed, u64 compressed, bool compressing,
              const std::string& device);

 private:
  void erase_bar();

  using clock = std::chrono::steady_clock;
  std::string input_name_;
  std::optional<u64> input_size_;
  bool quiet_;
  bool on_terminal_;
  bool has_last_line_ = true;
  clock::time_point start_ = clock::now();
  std::mutex mutex_;
  bool bar_shown_ = false;
  std::atomic<u64> complaints_ = 0;
};

}  // namespace warppack::cli
