#pragma once

#include <map>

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
  table::compressed_batch read_frames(u64 group, executor& on);

  /// The next row group, decoded; nothing at the end. After it throws for damage, it goes on with
  /// the following group. When it has none ready, it decodes many side by side.
  std::optional<table::record_batch> next(executor& on);

 private:
  struct row_group {
    u64 first_row;
    u64 rows;
    std::vector<std::vector<directory::entry>> records;  ///< Of each chosen column.
  };

  /// It holds the memory's stream, so it needs nothing of the caller's.
  struct ready_batch {
    table::record_batch batch;
    int device;
  };

  std::vector<table::compressed_batch> read_frames(u64 first_group, u64 count, executor& on) const;
  u64 stored_bytes(u64 group) const;
  u64 likely_bytes(u64 group) const;
  void decode_ahead(u64 first_group, executor& on);
  void note_size(u64 group, const table::record_batch& batch);
  void choose_columns(const std::vector<std::string>& names);
  void list_groups(std::span<const directory::entry> entries, std::size_t column_count);

  record_reader records_;
  table::decode_options decoding_;
  table_info info_;
  std::vector<u32> chosen_;  ///< The columns' numbers in the file.
  std::vector<row_group> groups_;
  u64 rows_ = 0;
  u64 next_group_ = 0;
  std::map<u64, ready_batch> ready_;
  u64 end_of_ahead_ = 0;  ///< The first group that `decode_ahead` has not tried.
  /// The most that a group's strings have come to, for each of its rows and its stored bytes.
  std::optional<std::pair<double, double>> text_per_row_and_byte_;
};

}  // namespace warppack::io
