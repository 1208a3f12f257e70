#pragma once

#include <map>

#include "warppack/io/table_query.hpp"

namespace warppack::io {

struct scan_options {
  /// Required if the file has several tables.
  std::optional<std::string> table_name = {};
  /// In the order wanted. All if empty.
  std::vector<std::string> columns = {};
  table::decode_options decoding = {};
  /// Its columns need not be among those that are read.
  table::filter filter = {};
  /// Of the table's rows, before the filter. It may pass their end.
  table::row_range rows = {0, ~u64{0}};
  /// Only these rows, in this order. It goes with no filter or range, and keeps no dictionaries.
  std::optional<std::vector<u64>> indices = {};
};

/// Reads some columns of a table in a .wpk file, a row group at a time, to the host or a GPU. It
/// finds them by the directory and reads no other column, so the file cannot be a pipe. It keeps
/// the file open. A copy shares the file, and goes through it by itself.
class table_scan {
 public:
  explicit table_scan(const std::string& path, const scan_options& options = {});

  /// With only the chosen columns.
  const table_info& info() const { return info_; }
  /// Those that it goes through, whether they pass the filter or not.
  u64 rows() const { return indices_ ? indices_->size() : rows_.size(); }
  /// How many of them lie before the next batch.
  u64 rows_done() const;
  u64 group_count() const { return query_.groups().count(); }
  /// From the file so far, by this scan and its copies.
  u64 bytes_read() const { return query_.groups().records().bytes_read(); }

  /// All of a row group's frames in the executor's memory, for kernels that read them in place.
  table::compressed_batch read_frames(u64 group, executor& on);
  /// For each chosen column. Nothing if the group has none.
  std::optional<std::vector<table::column_statistics>> statistics(u64 group) const;

  /// The wanted rows of the next row group that has any, decoded; nothing at the end. After it
  /// throws for damage, it goes on with the following group. When it has none ready, it decodes
  /// many side by side. Listed rows come in as few batches as their types allow.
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
