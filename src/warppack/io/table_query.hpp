// Reading the rows of a stored table that pass a filter, or that are listed.
#pragma once

#include "warppack/io/table_groups.hpp"
#include "warppack/table/row_test.hpp"

namespace warppack::io {

/// Some columns of a table, and a filter. Threads may share it, and a copy shares the file.
class table_query {
 public:
  /// All columns if none is named. Throws a usage error for a name or a filter that does not suit.
  table_query(const std::string& path, const std::optional<std::string>& table_name,
              std::span<const std::string> columns, const table::filter& filter,
              const table::decode_options& decoding);

  const table_groups& groups() const { return *groups_; }
  /// The chosen ones' numbers in the file.
  std::span<const u32> columns() const { return columns_; }
  bool has_filter() const { return !alternatives_.empty(); }

  /// Queues the decoding of whole groups, and gives the call that waits for them.
  std::function<std::vector<table::record_batch>()> queue_groups(u64 first, u64 count,
                                                                 executor& on);

  /// The group's rows that lie in `among`, which counts the table's, and that pass. If there is
  /// none, the batch has no columns either. Waits.
  table::record_batch select(u64 group, table::row_range among, executor& on);

  /// The filter plays no part. Throws a `column_overflow` if one batch cannot hold them. Waits.
  table::record_batch take(std::span<const u64> rows, executor& on);

  /// Decodes `rows`, which count from the start of the group, without the filter. Synchronous.
  table::record_batch read_rows(u64 group, const table::row_ranges& rows, executor& on,
                                const table::decode_options& decoding);

 private:
  struct column_test {
    std::size_t place;  ///< In `tested_`.
    table::row_test test;
  };

  using tests = std::vector<const column_test*>;

  /// What the statistics leave to be done in a row group.
  struct plan {
    table::row_ranges rows;
    std::vector<tests> alternatives;  ///< Empty if all of the rows pass.
  };

  plan plan_for(u64 group, table::row_range rows) const;
  held_bytes flag_rows(u64 group, const plan& planned, executor& on);

  std::shared_ptr<const table_groups> groups_;
  std::vector<u32> columns_;
  std::vector<u32> tested_;  ///< The numbers of the filter's columns.
  std::vector<std::vector<column_test>> alternatives_;
  table::decode_options decoding_;
  shared_dictionaries shared_;
};

}  // namespace warppack::io
