#pragma once

#include "warppack/array/descriptor.hpp"
#include "warppack/io/wpk_directory.hpp"

namespace warppack::io {

/// Throws bad data that names the record.
[[noreturn]] void refuse_record(u64 offset);

/// What comes before a frame's tiles.
struct frame_start {
  record_header record;
  descriptor described;
  u64 bytes_read;  ///< Of the frame. They reach to its first tile at least.
  bool index_is_sound;
};

/// Reads single records of a .wpk file, where its directory lists them. A copy shares the file.
class record_reader {
 public:
  /// Throws a usage error for a file that cannot seek.
  explicit record_reader(input_file& file);

  /// Fills `record` with as much as it holds, which is the header at least.
  record_header read_record(const directory::entry& listed, std::span<std::byte> record);
  /// Of a record whose checksum covers all of it.
  std::vector<std::byte> read_body(const directory::entry& listed);
  /// Of the frame that starts at `first_byte` of `array`. It goes into `frame`, which only grows.
  frame_start read_frame_start(const directory::entry& listed, const array_info& array,
                               u64 first_byte, std::vector<std::byte>& frame);
  void read_at(u64 offset, std::span<std::byte> to);

  const input_file& file() const { return file_; }
  const std::string& name() const { return file_.name(); }
  u64 bytes_read() const { return bytes_read_; }

 private:
  friend class wpk_catalog;

  input_file file_;
  u64 bytes_read_ = 0;
};

}  // namespace warppack::io
