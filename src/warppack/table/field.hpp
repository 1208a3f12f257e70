// What a column is called and what its values mean.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "warppack/core/dtype.hpp"

namespace warppack::table {

/// What a column's values represent. The values are the ids that files store.
enum class logical_type : u8 {
  plain = 0,         ///< Numbers or bools.
  string = 1,        ///< UTF-8 text. The encoding is not validated.
  binary = 2,        ///< Strings of any bytes.
  date = 3,          ///< i32 days or i64 milliseconds since 1970.
  time = 4,          ///< Time since midnight: i32 seconds or milliseconds, or i64 of a finer unit.
  timestamp = 5,     ///< i64 units since 1970.
  duration = 6,      ///< i64 units.
  decimal = 7,       ///< An integer times 10^-scale.
  null = 8,          ///< Only nulls, stored as bools.
  fixed_binary = 9,  ///< Exactly `size` bytes.
  interval = 10,     ///< See `interval_parts`.
  list = 11,         ///< Any number of rows of the child.
  fixed_list = 12,   ///< Exactly `size` rows of the child.
  structure = 13,    ///< One row of each child.
  map = 14,          ///< A list of structures of a key and a value.
  dictionary = 15,   ///< An index into the child. Dictionaries of strings use `string` instead.
  run_end = 16,      ///< Run-end encoding, stored as a dictionary with one entry per run.
};

/// The unit of a date, time, timestamp or duration.
enum class time_unit : u8 { none, day, second, millisecond, microsecond, nanosecond };

/// The layout of an interval, as in Arrow: one i32, two i32, or two i32 and an i64.
enum class interval_parts : u8 { months, days_and_milliseconds, months_days_and_nanoseconds };

/// The maximum nesting depth of a type. A column's own type is at depth 1.
inline constexpr u32 max_type_depth = 64;

struct field;

/// A vector of fields. It is a separate type so that `column_type` can hold it before `field` is
/// defined.
struct field_list : std::vector<field> {
  /// @cond INTERNAL
  field_list();
  field_list(std::vector<field> fields);
  field_list(std::initializer_list<field> fields);
  field_list(const field_list& other);
  field_list(field_list&& other) noexcept;
  field_list& operator=(const field_list& other);
  field_list& operator=(field_list&& other) noexcept;
  ~field_list();
  /// @endcond
};

/// The type of a column. Write `{dtype::f64}` for numbers, and use the static functions for other
/// types.
struct column_type {
  /// The dtype of the values. For strings, lists and maps it is the dtype of the offsets, `i32` or
  /// `i64`. For `run_end` it is the dtype of Arrow's run ends.
  dtype storage = dtype::u8;
  logical_type kind = logical_type::plain;  ///< What the values represent.
  time_unit unit = time_unit::none;         ///< The unit of a temporal type.
  std::string zone = {};                    ///< A timestamp's time zone, if it has one.
  u8 precision = 0;                         ///< A decimal's total number of digits.
  i32 scale = 0;                            ///< A decimal's number of digits after the point.
  /// The number of `storage` words per value. Decimals of 128 and 256 bits have 2 and 4 words of
  /// `i64`, least significant first.
  u8 words = 1;
  /// For a type that is held as a dictionary: the signed dtype of its codes.
  std::optional<dtype> codes = {};
  bool ordered =
      false;     ///< Whether a dictionary's order is meaningful, or a map's keys are sorted.
  u32 size = 0;  ///< The length of a fixed-size binary or list, below 2^31.
  field_list children = {};  ///< The fields of a nested type.

  /// UTF-8 strings.
  static column_type strings(dtype offsets = dtype::i32);
  /// Dictionary-encoded UTF-8 strings.
  static column_type dictionary(dtype codes = dtype::i32, dtype offsets = dtype::i32);
  /// A date, time, timestamp or duration, as `kind` says.
  static column_type temporal(logical_type kind, time_unit unit, std::string zone = {});
  /// A decimal of 32, 64, 128 or 256 bits. Other widths throw a usage error.
  static column_type decimal(u32 bits, u8 precision, i32 scale);
  /// Byte strings of exactly `size` bytes.
  static column_type fixed_binary(u32 size);
  /// A calendar interval.
  static column_type interval(interval_parts parts);
  /// Lists of any length.
  static column_type list(field element, dtype offsets = dtype::i32);
  /// Lists of exactly `size` elements.
  static column_type fixed_list(field element, u32 size);
  /// A struct with these members.
  static column_type structure(std::vector<field> members);
  /// A map from keys to values.
  static column_type map(column_type key, column_type value);
  /// A dictionary with entries of any type. For plain strings, it equals `dictionary`.
  static column_type dictionary_of(column_type entries, dtype codes = dtype::i32);
  /// Run-end encoded values.
  static column_type run_end(column_type values, dtype ends = dtype::i32);

  /// @cond INTERNAL
  bool has_text() const { return kind == logical_type::string || kind == logical_type::binary; }
  bool is_list() const { return kind == logical_type::list || kind == logical_type::map; }
  /// Whether `column::offsets` has one for each row.
  bool has_row_offsets() const { return is_list() || (has_text() && !codes); }
  /// Whether a row that is not null has the same number of bytes or child rows as any other.
  bool has_fixed_parts() const {
    return kind == logical_type::fixed_binary || kind == logical_type::fixed_list ||
           kind == logical_type::structure;
  }
  /// What a row takes in `column::values`.
  u32 value_bytes() const;
  /// Whether the members agree with each other, down to `max_type_depth`.
  bool is_valid() const;
  /// @endcond

  /// Compares all members.
  bool operator==(const column_type&) const;
};

/// Formats a type, such as `i32` or `list<decimal128(20, 4)>`.
std::string to_string(const column_type& type);

/// Key-value pairs that are preserved but never interpreted.
using metadata = std::vector<std::pair<std::string, std::string>>;

/// The name and type of a column, as in an Arrow schema.
struct field {
  std::string name;  ///< The column's name.
  column_type type;  ///< The column's type.
  bool nullable =
      true;  ///< What the schema declares. A column's `validity` says which rows are null.
  table::metadata metadata = {};  ///< The column's metadata.

  bool operator==(const field&) const = default;
};

/// @cond INTERNAL
/// What the entries are of a type that has codes, or would be of one that has none.
field entry_field(const column_type& type);
/// @endcond

}  // namespace warppack::table
