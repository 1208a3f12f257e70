// What a column is called and what its values mean.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "warppack/core/dtype.hpp"

namespace warppack::table {

/// The values are the ids that files store.
enum class logical_type : u8 {
  plain = 0,      ///< Numbers or bools.
  string = 1,     ///< Meant to be UTF-8, which is not checked.
  binary = 2,     ///< Strings of any bytes.
  date = 3,       ///< Since 1970: i32 days or i64 milliseconds.
  time = 4,       ///< Since midnight: i32 seconds or milliseconds, or i64 of a finer unit.
  timestamp = 5,  ///< Since 1970, i64.
  duration = 6,   ///< i64.
  decimal = 7,    ///< An integer times 10^-scale.
  null = 8,       ///< Nothing but nulls, held as bools.
};

enum class time_unit : u8 { none, day, second, millisecond, microsecond, nanosecond };

struct column_type {
  /// The dtype of the values; for strings, that of the offsets, i32 or i64.
  dtype storage = dtype::u8;
  logical_type kind = logical_type::plain;
  time_unit unit = time_unit::none;
  std::string zone = {};  ///< A timestamp's, if it has one.
  u8 precision = 0;
  i32 scale = 0;
  u8 words = 1;  ///< Decimals of 128 and 256 bits are 2 and 4 words of i64, the lowest first.
  /// For strings that are held as a dictionary, the signed dtype of their codes.
  std::optional<dtype> codes = {};
  bool ordered = false;  ///< Whether the order of the dictionary means something.

  static column_type strings(dtype offsets = dtype::i32);
  static column_type dictionary(dtype codes = dtype::i32, dtype offsets = dtype::i32);
  /// `kind` is date, time, timestamp or duration.
  static column_type temporal(logical_type kind, time_unit unit, std::string zone = {});
  static column_type decimal(u32 bits, u8 precision, i32 scale);

  bool has_text() const { return kind == logical_type::string || kind == logical_type::binary; }
  /// What a row takes in `column::values`.
  u32 value_bytes() const;
  /// Whether the members agree with each other.
  bool is_valid() const;

  bool operator==(const column_type&) const = default;
};

/// As in "i32", "timestamp[us, "UTC"]" or "decimal128(20, 4)".
std::string to_string(const column_type& type);

/// Keys and values that are carried along and never interpreted.
using metadata = std::vector<std::pair<std::string, std::string>>;

struct field {
  std::string name;
  column_type type;
  bool nullable = true;  ///< What the schema declares. A column's validity says what is null.
  table::metadata metadata = {};

  bool operator==(const field&) const = default;
};

}  // namespace warppack::table
