// Arrow's string and binary views, which Polars makes. They have no counterpart in a column, so
// they are copied into offsets and text.
#pragma once

#include "warppack/backend/executor.hpp"
#include "warppack/interop/arrow_abi.hpp"
#include "warppack/table/column.hpp"

namespace warppack::interop {

inline bool is_view_format(std::string_view format) { return format == "vu" || format == "vz"; }

/// Fills the column's `i64` offsets and its text from `rows` views. Only in host memory.
void flatten_views(const ArrowArray& array, u64 first, u64 rows, executor& on, table::column& made);

}  // namespace warppack::interop
