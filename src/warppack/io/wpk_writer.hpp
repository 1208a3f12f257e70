#pragma once

#include "warppack/array/descriptor.hpp"
#include "warppack/io/wpk_directory.hpp"
#include "warppack/io/wpk_tables.hpp"
#include "warppack/table/table.hpp"

namespace warppack::io {

/// Writes a .wpk file from front to back, without seeking.
class wpk_writer {
 public:
  /// `total_bytes` is that of all arrays, if known. A cut file is then salvaged to its full length.
  explicit wpk_writer(output_file& file, u64 total_bytes = 0);

  void begin_array(const array_info& info);
  /// Adds the next consecutive piece of the current array. `piece_cutter` makes such pieces.
  void add_frame(const descriptor& described, std::span<const std::byte> frame);

  void begin_table(const table_info& info);
  /// Adds one row group to the current table. The batch is in host memory, has the table's fields,
  /// and has at most `max_group_rows` rows.
  void add_rows(const table::compressed_batch& batch);
  /// Compresses a batch in the executor's memory as row groups of `group_rows` rows, and adds them.
  void add_rows(const table::record_batch& batch, table::executor& on,
                const table::encode_options& options = {}, u64 group_rows = default_group_rows);

  /// Writes the directory. Without it, readers take the file to be cut.
  void finish();

 private:
  void end_array();
  void check_rows(const table::compressed_batch& batch) const;
  /// `described` is the body's descriptor, if it is a frame.
  void write_record(record_header record, std::span<const std::byte> body,
                    const descriptor* described = nullptr);

  output_file* file_;
  directory directory_;
  array_info current_;
  std::optional<table_info> table_;  ///< In the place of `current_`.
  u32 arrays_ = 0;
  u64 array_start_ = 0;
  u64 bytes_ = 0;
  u64 tiles_ = 0;
  u64 rows_ = 0;
};

}  // namespace warppack::io
