// Cutting and gathering batches of any sizes into row groups.
#pragma once

#include "warppack/table/column.hpp"

namespace warppack::table {

/// The batches that are to be joined into one row group.
using group_parts = std::vector<record_batch>;

/// A group ends at `group_rows` rows, or sooner if its rows take over 256 MiB and over 512 KiB for
/// each column.
class row_queue {
 public:
  explicit row_queue(u64 group_rows) : group_rows_(group_rows) {}

  /// All batches must have the same fields. `made_bytes` is the memory that lasts only for the
  /// batch's sake, such as expanded views. It counts four times.
  void push(record_batch batch, u64 made_bytes = 0);

  u64 group_rows() const { return group_rows_; }
  /// Of the groups that are full.
  u64 full_count() const { return full_.size(); }
  u64 full_bytes() const { return full_bytes_; }

  std::vector<group_parts> take_full();
  std::vector<group_parts> take_all();

 private:
  static constexpr u64 small_column_bytes = 4096;

  void share_dictionaries(column& own, std::size_t& number);
  void join_small_parts();
  void merge_dictionaries(u64 most_bytes);
  void end_group();

  u64 group_rows_;
  std::vector<group_parts> full_;
  u64 full_bytes_ = 0;
  group_parts open_;
  std::vector<u32> joins_;  ///< How often each of the last open parts has been joined.
  u64 open_rows_ = 0;
  u64 open_bytes_ = 0;
  u64 entry_bytes_ = 0;   ///< Of the dictionaries that have changed since the last merge.
  u64 merged_bytes_ = 0;  ///< Of those that it left.
  std::vector<std::optional<column>> dictionaries_;  ///< The last batch's.
};

}  // namespace warppack::table
