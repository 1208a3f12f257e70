// Decoding some rows of a column, from only the tiles that they need.
#pragma once

#include "warppack/table/layout.hpp"
#include "warppack/table/table.hpp"

namespace warppack::table {

struct row_range {
  u64 begin = 0;
  u64 end = 0;

  u64 size() const { return end - begin; }
  bool operator==(const row_range&) const = default;
};

/// In order, apart and none empty.
using row_ranges = std::vector<row_range>;

/// It must not begin before the end of the last.
void add_range(row_ranges& ranges, row_range more);
u64 rows_in(const row_ranges& ranges);

/// Gives one of a column's frames in the executor's memory, with at least the listed tiles.
using tile_source = std::function<held_bytes(u32 frame, std::span<const u64> tiles)>;

/// The rows of a part of `source`, whose frames need no bytes. To find a row of strings, of lists
/// or of a nested type with nulls, it also decodes the lengths or presence of all rows before that.
/// A declared dictionary is decoded whole. The work is queued, and may not be done yet.
column decompress_rows(const compressed_column& source, const layout& part, const row_ranges& rows,
                       const tile_source& tiles, executor& on, const decode_options& options = {});

}  // namespace warppack::table
