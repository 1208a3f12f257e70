// The row groups of a stored table, for a reader that seeks.
#pragma once

#include <mutex>

#include "warppack/io/record_reader.hpp"
#include "warppack/io/wpk_tables.hpp"
#include "warppack/table/decompress_rows.hpp"

namespace warppack::io {

/// The dictionaries that row groups share, for as long as some batch has them. Threads may share
/// it, and a copy starts empty.
class shared_dictionaries {
 public:
  shared_dictionaries() = default;
  shared_dictionaries(const shared_dictionaries& /*other*/) {}
  shared_dictionaries& operator=(const shared_dictionaries& other);
  ~shared_dictionaries() = default;

  /// Those whose first record is at `offset`, or else what `decode` gives.
  table::column entries_at(u64 offset, int device, const std::function<table::column()>& decode);

 private:
  struct item {
    table::column borrowed;
    std::vector<std::optional<std::weak_ptr<const void>>> owners;

    std::optional<table::column> hold() const;
  };

  std::mutex mutex_;
  std::map<std::pair<u64, int>, item> items_;
};

/// Threads may share it.
class table_groups {
 public:
  /// A column of a later release's type is an error only if it is `needed`, or if that is empty.
  table_groups(const std::string& path, const std::optional<std::string>& name,
               std::span<const std::string> needed);

  const record_reader& records() const { return records_; }
  const table_info& info() const { return info_; }
  u64 count() const { return groups_.size(); }
  u64 rows() const { return groups_.empty() ? 0 : groups_.back().rows.end; }
  table::row_range rows_of(u64 group) const { return groups_[group].rows; }
  /// The group that has the row, or `count()`.
  u64 group_of(u64 row) const;
  u64 stored_bytes(u64 group, u32 column) const;

  /// For each of the columns. Nothing if the group has none, or they are damaged.
  std::optional<std::vector<table::column_statistics>> statistics(
      u64 group, std::span<const u32> columns) const;

  /// The frames of consecutive groups, in one block of the executor's memory. With `shared`, a
  /// dictionary of an earlier group comes among the `known_entries` instead.
  std::vector<table::compressed_batch> read_frames(u64 first_group, u64 group_count,
                                                   std::span<const u32> columns,
                                                   shared_dictionaries* shared, executor& on) const;

  /// The rows count from the group's first. The work may still be queued.
  table::column read_rows(u64 group, u32 column, const table::row_ranges& rows,
                          shared_dictionaries& shared, executor& on,
                          const table::decode_options& options) const;

  /// The place to name in an error.
  std::string label_of(u64 group) const;

 private:
  struct row_group {
    table::row_range rows;
    std::optional<directory::entry> statistics = {};
    std::vector<directory::entry> records = {};  ///< Column by column.
  };

  struct opened_column {
    table::compressed_column column;  ///< Its frames have no bytes.
    table::layout layout = {};
    std::vector<frame_start> starts = {};
  };

  void list_groups(std::span<const directory::entry> entries);
  std::span<const directory::entry> records_of(u64 group, u32 column) const;
  frame_start read_start(u64 group, u32 column, const directory::entry& listed) const;
  opened_column open(u64 group, u32 column, memory_kind memory) const;
  void add_shared_entries(opened_column& own, u64 group, shared_dictionaries& shared,
                          executor& on) const;
  table::column decode(const opened_column& own, const table::layout& part,
                       const table::row_ranges& rows, executor& on,
                       const table::decode_options& options = {}) const;

  record_reader records_;
  table_info info_;
  std::vector<row_group> groups_;
};

}  // namespace warppack::io
