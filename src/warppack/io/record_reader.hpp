#pragma once

#include "warppack/io/file.hpp"
#include "warppack/io/wpk_records.hpp"

namespace warppack::io {

/// Throws bad data that names the record.
[[noreturn]] void refuse_record(u64 offset);

/// Reads single records of a .wpk file, where its directory lists them.
class record_reader {
 public:
  /// Checks the signature. Throws a usage error for a file that cannot seek.
  explicit record_reader(input_file& file);

  std::vector<directory::entry> read_directory();

  /// Fills `record` with as much as it holds, which is the header at least.
  record_header read_record(const directory::entry& listed, std::span<std::byte> record);
  /// Of a record whose checksum covers all of it.
  std::vector<std::byte> read_body(const directory::entry& listed);
  void read_at(u64 offset, std::span<std::byte> to);

  const std::string& name() const { return file_.name(); }
  u64 bytes_read() const { return bytes_read_; }

 private:
  input_file file_;
  u64 bytes_read_ = 0;
};

}  // namespace warppack::io
