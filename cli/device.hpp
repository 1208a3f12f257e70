// Where a command's pieces are coded.
#pragma once

#include "cli/options.hpp"
#include "warppack/backend/conveyor.hpp"

namespace warppack::cli {

/// Coding so many bytes of values takes CPU threads so long together.
struct workload {
  double values_bytes = 0;
  double core_seconds = 0;
};

struct file_piece {
  u64 values_bytes = 0;
  piece steps;
};

/// Under `auto` it begins as the CPU, and becomes the GPU once that would finish first.
class device {
 public:
  /// Throws if the options ask for a GPU and none can be used.
  explicit device(const options& given);

  executor& on() const { return *on_; }
  bool is_gpu() const { return on_->memory() == memory_kind::device; }
  u32 threads() const { return threads_; }
  std::string name() const;
  /// For a line about several files: the GPU, if any was coded there.
  static std::string name_of_fastest_used(const options& given);

  /// Under `auto`, takes the GPU if there is one with memory to spare.
  void take_any_gpu();
  /// For work that no GPU does, whatever the options say.
  void take_cpu();
  /// Whether it is still to be chosen, and a GPU would finish this much work first.
  bool would_change_for(workload work) const;
  /// Runs the pieces that `next` reads from `input`, and judges by their time what is to come.
  void convey(const io::input_file& input, const std::function<std::optional<file_piece>()>& next);

 private:
  u32 threads_;
  bool may_change_;
  bool quiet_;
  double share_of_start_;  ///< The files of a folder start the GPU once for all of them.
  std::unique_ptr<executor> on_;
};

}  // namespace warppack::cli
