// Reading Arrow's schemas.
#pragma once

#include "warppack/core/error.hpp"
#include "warppack/interop/arrow_abi.hpp"
#include "warppack/table/field.hpp"

namespace warppack::interop {

inline void require(bool holds, const char* otherwise) {
  if (!holds) throw error(error_kind::bad_data, otherwise);
}

/// Checks all of the schema. Errors name the column.
table::field import_field(const ArrowSchema& schema);

/// The type that a format names by itself, which for a dictionary is that of its indices.
table::column_type parse_type(std::string_view format);

}  // namespace warppack::interop
