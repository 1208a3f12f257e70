// Which of a compressed column's frames hold what. docs/files.md is the specification.
#pragma once

#include "warppack/table/column.hpp"

namespace warppack::table {

/// Consecutive frames of a column.
struct frame_range {
  u32 first = 0;
  u32 end = 0;
};

/// Frames that hold one flat array between them.
struct frame_run : frame_range {
  frame_role role = frame_role::values;
  dtype type = dtype::u8;
  bool nullable = false;
  u64 elements = 0;
};

/// What an encoder may do with rows besides storing them as their type has it.
enum class leeway : u8 {
  none,  ///< They are entries of strings, or entries that it found.
  dictionary,
  dictionary_or_presence,  ///< It may also store only those that are not null.
};

inline leeway leeway_of_entries(const column_type& of) {
  return of.has_text() || !of.codes ? leeway::none : leeway::dictionary_or_presence;
}

/// A column, a child, or the entries of a dictionary.
struct layout {
  table::field field;
  /// A run for each word; lengths and text; or lengths, codes or presence alone. The first has an
  /// element for each row.
  std::vector<frame_run> runs = {};
  /// The type's children or entries; of a fixed binary, its rows as strings. Under any other
  /// presence, the rows that are not null.
  std::vector<layout> children = {};
  frame_range frames = {};  ///< With those of the children.

  u64 rows() const { return runs.front().elements; }
  frame_role role() const { return runs.front().role; }
  /// Whether its child is a dictionary that must come back whole, as it was given.
  bool has_declared_entries() const {
    return field.type.codes && field.type.kind != logical_type::run_end;
  }
};

/// Throws bad data if the frames do not suit the type, which must be valid. It reads no bytes.
layout layout_of(const compressed_column& given);
/// The same after the checks of `check_column`.
layout checked_layout(const compressed_column& given, u64 rows, memory_kind memory);

/// The entries of the dictionaries that lie in no other, which row groups may share.
std::vector<const layout*> dictionaries_in(const layout& whole);

/// The rows of a fixed binary are stored as these.
inline field strings_of_fixed_binary() { return {"", {dtype::i64, logical_type::binary}}; }

}  // namespace warppack::table
