// A table in a .wpk file: its schema, and the checks of its records that both readers make.
#pragma once

#include "warppack/io/wpk_records.hpp"
#include "warppack/table/statistics.hpp"

namespace warppack::io {

/// The maximum number of rows in a row group: as many 8-byte values as fit in one frame of a file.
inline constexpr u64 max_group_rows = max_frame_values_bytes / 8;
/// The default number of rows in a row group.
inline constexpr u64 default_group_rows = 1 << 20;

/// @cond INTERNAL
/// Throws a usage error unless a row group can have so many.
void check_group_rows(u64 rows);
/// @endcond

/// The name and schema of a table in a file.
struct table_info {
  std::string name;                  ///< The table's name in the file.
  std::vector<table::field> fields;  ///< The columns' names and types.
  table::metadata metadata = {};     ///< The schema's metadata.

  /// Returns the schema of `batch` under this name.
  template <class Column>
  static table_info of(std::string name, const table::batch_of<Column>& batch) {
    table_info info{std::move(name), {}, batch.metadata};
    for (const Column& own : batch.columns) info.fields.push_back(own.field);
    return info;
  }

  /// @cond INTERNAL
  std::vector<std::byte> serialize() const;
  /// A column of a later release's type is an error only if it is `needed`, or if that is empty.
  static table_info parse(std::span<const std::byte> body,
                          std::span<const std::string> needed = {});
  static std::string name_in(std::span<const std::byte> body);
  /// @endcond

  bool operator==(const table_info&) const = default;
};

/// @cond INTERNAL
/// The body of a `stat` record, and the reverse for some of a row group's columns.
std::vector<std::byte> serialize_statistics(std::span<const table::column_statistics> columns);
std::vector<table::column_statistics> parse_statistics(std::span<const std::byte> body, u64 rows,
                                                       std::span<const u32> columns);

/// The body of a `COLM` record that stands for a frame of the same column in an earlier row group.
struct repeated_frame {
  static constexpr u64 role = 128;

  u64 first_row;  ///< Of that group.
  u64 number;     ///< Among the column's frames there.

  auto operator<=>(const repeated_frame&) const = default;
};

/// Throws for a role that needs a newer warppack.
table::frame_role role_of(const record_header& record);

/// Checks all of a column's record but the tiles. `frame` is its body, in host memory.
table::column_frame read_column_frame(const record_header& record, const table::held_bytes& frame);
/// @endcond

}  // namespace warppack::io
