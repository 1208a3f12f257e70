// Which rows a scan is to give.
#pragma once

#include <variant>

#include "warppack/table/field.hpp"

namespace warppack::table {

/// An exact number, such as "-12.50" or "1e40".
struct decimal_text {
  std::string digits;
};

/// A date, time, timestamp or duration, whatever the column's unit.
struct time_value {
  logical_type kind;
  std::int64_t seconds;   ///< Since 1970 or midnight, unless it is a duration.
  u32 nanoseconds = 0;    ///< Added to those.
  bool has_zone = false;  ///< A timestamp that counts from 1970 in UTC, as those with a zone do.
};

/// A number compares with a column of times as a count of its unit, and with bools as 0 or 1.
using scalar =
    std::variant<std::nullptr_t, std::int64_t, u64, double, decimal_text, time_value, std::string>;

struct condition {
  std::string column;
  /// `==`, `=`, `!=`, `<`, `<=`, `>` or `>=` with one value; `in` or `not in` with any number.
  std::string operation;
  std::vector<scalar> values;
};

/// A row passes if all conditions of any one alternative hold, or if there is no alternative.
struct filter {
  std::vector<std::vector<condition>> alternatives;

  filter() = default;
  filter(std::initializer_list<condition> all) : alternatives{all} {}
};

}  // namespace warppack::table
