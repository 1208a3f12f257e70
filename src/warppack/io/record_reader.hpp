#pragma once

#include <atomic>

#include "warppack/array/descriptor.hpp"
#include "warppack/io/wpk_directory.hpp"

namespace warppack::io {

/// Throws bad data that names the record.
[[noreturn]] void refuse_record(u64 offset);

/// A frame in a file, and its first bytes, which reach to its first tile at least.
struct frame_start {
  directory::entry listed;
  record_header record;
  descriptor described;
  std::vector<std::byte> bytes;
  bool index_is_sound;
};

/// Reads single records of a .wpk file, where its directory lists them. It does not see an append
/// that is unfinished, or comes later. Threads may share it, and a copy shares the file.
class record_reader {
 public:
  /// Throws a usage error for a file that cannot seek.
  explicit record_reader(input_file& file);
  explicit record_reader(input_file&& file) : record_reader(file) {}

  /// Fills `record` with as much as it holds, which is the header at least.
  record_header read_record(const directory::entry& listed, std::span<std::byte> record) const;
  record_header read_header(const directory::entry& listed) const;
  /// Of a record whose checksum covers all of it.
  std::vector<std::byte> read_body(const directory::entry& listed) const;
  /// Of an array's frame or a column's.
  frame_start read_frame_start(const directory::entry& listed) const;
  /// Of the frame that starts at `first_byte` of `array`.
  frame_start read_frame_start(const directory::entry& listed, const array_info& array,
                               u64 first_byte) const;
  void read_at(u64 offset, std::span<std::byte> to) const;

  const input_file& file() const { return file_; }
  const std::string& name() const { return file_.name(); }
  u64 bytes_read() const { return std::atomic_ref(bytes_read_).load(); }
  /// For what was read from `file()` itself.
  void count_as_read(u64 bytes) const { std::atomic_ref(bytes_read_) += bytes; }

 private:
  input_file file_;
  alignas(std::atomic_ref<u64>::required_alignment) mutable u64 bytes_read_ = 0;
};

}  // namespace warppack::io
