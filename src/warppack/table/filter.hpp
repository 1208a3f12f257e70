// Which rows a scan is to give.
#pragma once

#include <variant>

#include "warppack/table/field.hpp"

namespace warppack::table {

/// An exact decimal number to compare with.
struct decimal_text {
  std::string digits;  ///< The number as text, such as "-12.50" or "1e40".
};

/// A date, time, timestamp or duration to compare with. It works for any unit of the column.
struct time_value {
  logical_type kind;      ///< Which of the four it is.
  std::int64_t seconds;   ///< Seconds since 1970 or midnight, or the length of a duration.
  u32 nanoseconds = 0;    ///< Added to `seconds`.
  bool has_zone = false;  ///< Whether a timestamp is in UTC, as those with a time zone are.
};

/// A value to compare a column with. A number counts as so many units of a temporal column. Bools
/// compare as 0 and 1.
using scalar =
    std::variant<std::nullptr_t, std::int64_t, u64, double, decimal_text, time_value, std::string>;

/// A test of one column.
struct condition {
  /// The column's name.
  std::string column;
  /// `==`, `=`, `!=`, `<`, `<=`, `>` or `>=` with one value, or `in` or `not in` with any number of
  /// values.
  std::string operation;
  /// The values to compare with.
  std::vector<scalar> values;
};

/// Selects the rows of a scan. An empty filter passes every row.
struct filter {
  /// A row passes if it meets all conditions of at least one alternative.
  std::vector<std::vector<condition>> alternatives;

  filter() = default;
  /// Passes the rows that meet all of these conditions.
  filter(std::initializer_list<condition> all) : alternatives{all} {}
};

}  // namespace warppack::table
