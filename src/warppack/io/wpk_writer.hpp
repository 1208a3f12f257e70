#pragma once

#include "warppack/array/descriptor.hpp"
#include "warppack/io/file.hpp"
#include "warppack/io/wpk_records.hpp"

namespace warppack::io {

/// Writes a .wpk file from front to back, without seeking.
class wpk_writer {
 public:
  explicit wpk_writer(output_file& file);

  void begin_array(const array_info& info);
  /// Adds the next consecutive piece of the current array. `piece_cutter` makes such pieces.
  void add_frame(const descriptor& described, std::span<const std::byte> frame);
  /// Writes the directory. Without it, readers take the file to be cut.
  void finish();

 private:
  void end_array() const;
  void write_record(record_header record, std::span<const std::byte> body,
                    u64 checked_bytes = max_record_body_bytes);

  output_file* file_;
  directory directory_;
  array_info current_;
  u32 arrays_ = 0;
  u64 bytes_ = 0;
  u64 tiles_ = 0;
};

}  // namespace warppack::io
