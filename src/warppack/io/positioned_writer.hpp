#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "warppack/core/integer.hpp"

namespace warppack::io {

/// Writes to a regular file that is open for reading too. Calls return 0, or an `errno`.
///
/// The system's writes to one file take turns, and for a file in memory, getting its pages is most
/// of their time. So there, while one thread writes, the others fill pages through a mapping.
class positioned_writer {
 public:
  explicit positioned_writer(int file);

  bool gains_from_threads() const { return is_in_memory_; }

  /// The file ends at `offset`.
  int extend(u64 offset, std::span<const std::byte> bytes);
  /// Within the file. Threads may call it at once.
  int write_at(u64 offset, std::span<const std::byte> bytes);

 private:
  int write_part(u64 offset, std::span<const std::byte> bytes);
  std::shared_ptr<std::byte> window_from(u64 start);

  int file_;
  bool is_in_memory_ = false;
  std::atomic<bool> is_writing_ = false;
  std::mutex window_mutex_;
  std::map<u64, std::shared_ptr<std::byte>> windows_;  ///< The last few, by their offset.
};

}  // namespace warppack::io
