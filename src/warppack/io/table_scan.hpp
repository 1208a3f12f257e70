#pragma once

#include <map>

#include "warppack/io/table_query.hpp"

namespace warppack::io {

/// Selects the table, columns and rows of a `table_scan`.
struct scan_options {
  /// Required if the file has several tables.
  std::optional<std::string> table_name = {};
  /// The columns to return, in this order. The default is all columns.
  std::vector<std::string> columns = {};
  /// How to decompress the columns.
  table::decode_options decoding = {};
  /// Returns only the rows that pass. The filter may test columns that are not in `columns`.
  table::filter filter = {};
  /// The range `{begin, end}` of the table's rows to scan, before filtering. `end` is exclusive and
  /// may be past the last row.
  table::row_range rows = {0, ~u64{0}};
  /// Returns only these rows, in this order. It cannot be combined with `filter` or `rows`, and
  /// dictionaries are not kept.
  std::optional<std::vector<u64>> indices = {};
};

/// Reads a table from a .wpk file, one row group at a time, into the executor's memory. It reads
/// only the columns that it needs, so the file cannot be a pipe. It keeps the file open. A copy
/// shares the file but has its own position.
class table_scan {
 public:
  /// Opens the file and reads the table's schema. Throws a usage error for an unknown column or an
  /// invalid filter.
  explicit table_scan(const std::string& path, const scan_options& options = {});

  /// Returns the schema of the selected columns.
  const table_info& info() const { return info_; }
  /// Returns the number of rows that the scan covers, before filtering.
  u64 rows() const { return indices_ ? indices_->size() : rows_.size(); }
  /// Returns how many of those rows come before the next batch.
  u64 rows_done() const;
  /// Returns the number of row groups in the table.
  u64 group_count() const { return query_.groups().count(); }
  /// Returns how many bytes this scan and its copies have read from the file.
  u64 bytes_read() const { return query_.groups().records().bytes_read(); }

  /// Returns a row group still compressed, in the executor's memory, for kernels that read its
  /// frames in place.
  table::compressed_batch read_frames(u64 group, executor& on);
  /// Returns a row group's statistics for each selected column, or nothing if the group has none.
  std::optional<std::vector<table::column_statistics>> statistics(u64 group) const;

  /// Returns the selected rows of the next row group that has any, or nothing at the end. The call
  /// is synchronous, and decompresses many groups in parallel when it has none ready.
  ///
  /// It throws for a corrupt group, and the next call continues with the following group. Rows from
  /// `indices` come in as few batches as their types allow.
  std::optional<table::record_batch> next(executor& on);

  /// Returns a batch without rows that carries the first row group's declared dictionaries, so that
  /// an empty result keeps its categories. Returns nothing if the chosen columns have none.
  std::optional<table::record_batch> empty_batch(executor& on);

 private:
  /// It holds the memory's stream, so it needs nothing of the caller's.
  struct ready_batch {
    table::record_batch batch;
    int device;
  };

  void check_group(u64 group) const;
  u64 stored_bytes(u64 group) const;
  u64 likely_bytes(u64 group) const;
  void note_size(u64 group, const table::record_batch& batch);
  void decode_ahead(u64 first_group, executor& on);
  table::record_batch next_group(executor& on);
  table::record_batch next_listed(executor& on);

  table_query query_;
  table_info info_;
  table::row_range rows_;
  std::shared_ptr<const std::vector<u64>> indices_;
  u64 next_index_ = 0;
  u64 most_indices_ = table::max_batch_rows;  ///< In one batch.
  u64 end_group_ = 0;
  u64 next_group_ = 0;
  std::map<u64, ready_batch> ready_;
  u64 end_of_ahead_ = 0;  ///< The first group that `decode_ahead` has not tried.
  /// The most that a group's strings and children have come to, for each of its rows and its stored
  /// bytes.
  std::optional<std::pair<double, double>> text_per_row_and_byte_;
};

}  // namespace warppack::io
