// What a column is called and what its values mean.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "warppack/core/dtype.hpp"

namespace warppack::table {

/// The values are the ids that files store.
enum class logical_type : u8 {
  plain = 0,         ///< Numbers or bools.
  string = 1,        ///< Meant to be UTF-8, which is not checked.
  binary = 2,        ///< Strings of any bytes.
  date = 3,          ///< Since 1970: i32 days or i64 milliseconds.
  time = 4,          ///< Since midnight: i32 seconds or milliseconds, or i64 of a finer unit.
  timestamp = 5,     ///< Since 1970, i64.
  duration = 6,      ///< i64.
  decimal = 7,       ///< An integer times 10^-scale.
  null = 8,          ///< Nothing but nulls, held as bools.
  fixed_binary = 9,  ///< `size` bytes.
  interval = 10,     ///< See `interval_parts`.
  list = 11,         ///< Any number of its child's rows.
  fixed_list = 12,   ///< `size` of them.
  structure = 13,    ///< A row of each child.
  map = 14,          ///< A list of structures of a key and a value.
  dictionary = 15,   ///< A code for a row of its child. Strings have a form of their own.
  run_end = 16,      ///< Held as a dictionary with an entry for each run.
};

enum class time_unit : u8 { none, day, second, millisecond, microsecond, nanosecond };

/// As Arrow lays them out: an i32; two; or two and an i64.
enum class interval_parts : u8 { months, days_and_milliseconds, months_days_and_nanoseconds };

/// A column's own type is at depth 1.
inline constexpr u32 max_type_depth = 64;

struct field;

/// A vector whose members are defined once `field` is, as they must be for a type to hold one.
struct field_list : std::vector<field> {
  field_list();
  field_list(std::vector<field> fields);
  field_list(std::initializer_list<field> fields);
  field_list(const field_list& other);
  field_list(field_list&& other) noexcept;
  field_list& operator=(const field_list& other);
  field_list& operator=(field_list&& other) noexcept;
  ~field_list();
};

struct column_type {
  /// The dtype of the values. For strings, lists and maps it is that of the offsets, i32 or i64,
  /// and for runs that of their ends in Arrow.
  dtype storage = dtype::u8;
  logical_type kind = logical_type::plain;
  time_unit unit = time_unit::none;
  std::string zone = {};  ///< A timestamp's, if it has one.
  u8 precision = 0;
  i32 scale = 0;
  u8 words = 1;  ///< Decimals of 128 and 256 bits are 2 and 4 words of i64, the lowest first.
  /// For what is held as a dictionary, the signed dtype of its codes.
  std::optional<dtype> codes = {};
  bool ordered = false;  ///< The order of a dictionary means something, or a map's keys are sorted.
  u32 size = 0;          ///< Of a fixed binary or a fixed list, below 2^31.
  field_list children = {};

  static column_type strings(dtype offsets = dtype::i32);
  static column_type dictionary(dtype codes = dtype::i32, dtype offsets = dtype::i32);
  /// `kind` is date, time, timestamp or duration.
  static column_type temporal(logical_type kind, time_unit unit, std::string zone = {});
  static column_type decimal(u32 bits, u8 precision, i32 scale);
  static column_type fixed_binary(u32 size);
  static column_type interval(interval_parts parts);
  static column_type list(field element, dtype offsets = dtype::i32);
  static column_type fixed_list(field element, u32 size);
  static column_type structure(std::vector<field> members);
  static column_type map(column_type key, column_type value);
  /// For plain strings this is `dictionary(codes, offsets)`.
  static column_type dictionary_of(column_type entries, dtype codes = dtype::i32);
  static column_type run_end(column_type values, dtype ends = dtype::i32);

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

  bool operator==(const column_type&) const;
};

/// As in "i32", "timestamp[us, "UTC"]" or "list<decimal128(20, 4)>".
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

/// What the entries are of a type that has codes, or would be of one that has none.
field entry_field(const column_type& type);

}  // namespace warppack::table
