// What is known of a column's values without decoding them.
#pragma once

#include "warppack/table/column.hpp"

namespace warppack::table {

/// Whole tiles, so that what a zone rules out is not read.
inline constexpr u32 zone_rows = 4 * column_tile_rows;
inline constexpr u32 max_key_bytes = 64;

/// Of `zone_rows` consecutive rows, or the last ones.
struct zone {
  u32 nulls = 0;
  u32 nans = 0;
  /// No other row's key is lower than the first or higher than the second. A string that is too
  /// long is cut, and the second then rounded up. Nothing if there is no such row or no bound.
  std::optional<std::pair<std::string, std::string>> keys = {};

  bool operator==(const zone&) const = default;
};

/// A column's zones in a row group.
using column_statistics = std::vector<zone>;

/// The columns are in the executor's memory, and are such as `compress` accepts. Waits.
column_statistics statistics_of(const column& own, executor& on);
std::vector<column_statistics> statistics_of(const record_batch& batch, executor& on);

}  // namespace warppack::table
