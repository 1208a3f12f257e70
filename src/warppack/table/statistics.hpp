// What is known of a column's values without decoding them.
#pragma once

#include "warppack/table/column.hpp"

namespace warppack::table {

/// The number of rows in a zone. A zone consists of whole tiles, so a scan can skip it unread.
inline constexpr u32 zone_rows = 4 * column_tile_rows;
/// The maximum length of a key in a zone.
inline constexpr u32 max_key_bytes = 64;

/// The statistics of `zone_rows` consecutive rows, or of the last rows of a row group.
struct zone {
  u32 nulls = 0;  ///< The number of nulls.
  u32 nans = 0;   ///< The number of NaNs.
  /// A lower and an upper limit on the other rows, as keys: byte strings that sort like the values.
  /// A key that is too long is truncated, and the upper one is then rounded up. It is empty if
  /// there is no such row or no limit.
  std::optional<std::pair<std::string, std::string>> keys = {};

  bool operator==(const zone&) const = default;
};

/// The zones of one column in one row group.
using column_statistics = std::vector<zone>;

/// Computes a column's statistics synchronously. The column must be in the executor's memory and be
/// valid input for `compress`.
column_statistics statistics_of(const column& own, executor& on);
/// The same for each column of a batch.
std::vector<column_statistics> statistics_of(const record_batch& batch, executor& on);

}  // namespace warppack::table
