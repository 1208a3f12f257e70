#pragma once

#include "warppack/core/bound.hpp"
#include "warppack/core/dtype.hpp"
#include "warppack/format/bound_table.hpp"

namespace warppack::engine::cpu {

/// Of the values that are data by the table's rules, and valid if `validity` is not null.
value_range find_range(dtype type, const std::byte* values, const std::byte* validity, u64 count,
                       const format::bound_table& table, u32 threads);

}  // namespace warppack::engine::cpu
