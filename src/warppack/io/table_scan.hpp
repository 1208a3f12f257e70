#pragma once

#include "warppack/io/record_reader.hpp"
#include "warppack/io/wpk_tables.hpp"
#include "warppack/table/table.hpp"

namespace warppack::io {

struct scan_options {
  /// The file's first table if not given.
  std::optional<std::string> table_name = {};
  /// In the order wanted. All if empty.
  std::vector<std::string> columns = {};
  table::decode_options decoding = {};
};

/// Reads some columns of a table in a .wpk file, a row group at a time, to the host or a GPU. It
/// finds them by the directory and reads no other column, so the file cannot be a pipe. It keeps
/// the file open. A copy shares the file, and goes through it by itself.
class table_scan {
 public:
  explicit table_scan(const std::string& path, const scan_options& options = {});

  /// With only the chosen columns.
  const table_info& info() const { return info_; }
  u64 rows() const { return rows_; }
  u64 group_count() const { return groups_.size(); }
  /// From the file so far.
  u64 bytes_read() const { return records_.bytes_read(); }

  /// A row group's frames in the executor's memory, for kernels that read them in place.
  table::compressed_batch read_frames(u64 group, table::executor& on);

  /// The next row group, decoded with one call; nothing at the end. After it throws for damage, it
  /// goes on with the following group.
  std::optional<table::record_batch> next(table::executor& on);

 private:
  struct row_group {
    u64 first_row;
    u64 rows;
    std::vector<std::vector<directory::entry>> records;  ///< Of each chosen column.
  };

  void choose_columns(const std::vector<std::string>& names);
  void list_groups(std::span<const directory::entry> entries, std::size_t column_count);

  record_reader records_;
  table::decode_options decoding_;
  table_info info_;
  std::vector<u32> chosen_;  ///< The columns' numbers in the file.
  std::vector<row_group> groups_;
  u64 rows_ = 0;
  u64 next_group_ = 0;
};

}  // namespace warppack::io
