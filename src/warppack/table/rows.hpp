// Picking and joining the rows of plain columns, in an executor's memory and in the order of its
// work.
#pragma once

#include "warppack/core/error.hpp"
#include "warppack/table/column.hpp"

namespace warppack::table {

/// Thrown for rows that one column of their type cannot hold, though several could.
class column_overflow : public error {
 public:
  template <class... Parts>
  explicit column_overflow(const Parts&... message) : error(error_kind::bad_data, message...) {}
};

inline steps::row_validity validity_of(const held_bytes& validity) {
  return {validity.empty() ? nullptr : validity.data()};
}

/// The rows of strings or lists whose offsets are their own.
steps::string_rows spans_of(const column& own);

/// For each row of a result, the row that it is taken from.
struct picks {
  held_bytes rows;
  u32 width;                 ///< Of the signed integers in `rows`.
  held_bytes validity = {};  ///< A null pick gives a null, or zeros if the field may have none.

  u64 count() const { return rows.size() / width; }
  operator steps::row_picks() const { return {{rows.data(), width}, validity_of(validity)}; }
};

inline picks codes_of(const column& coded) {
  return {coded.values, coded.field.type.value_bytes(), coded.validity};
}

/// A copy of what the host has made.
template <class T>
held_bytes place_all(std::vector<T> items, executor& on) {
  const auto owner = std::make_shared<const std::vector<T>>(std::move(items));
  return on.place({std::as_bytes(std::span(*owner)), owner});
}

/// Throws bad data if a pick that is not null is not below `entries`.
void check_codes(const picks& codes, u64 entries, executor& on);

/// Where rows of known lengths lie when they are put end to end.
struct row_places {
  held_bytes offsets;
  u32 width;
  u64 count;
  u64 total;

  /// Waits.
  row_places(const held_bytes& lengths, u32 offset_width, executor& on);
  row_places(held_bytes known, u32 offset_width, u64 rows, u64 last)
      : offsets(std::move(known)), width(offset_width), count(rows), total(last) {}

  /// Throws a `column_overflow` unless the offsets could count to the total.
  void require_fit() const;
  /// The bytes or the elements of `rows`, which must be the ones that were measured.
  held_bytes copy_text(const steps::string_rows& rows, executor& on) const;
  picks list_elements(const steps::string_rows& rows, executor& on) const;
};

/// As u32, with 0 for a null. Throws bad data for a code or for offsets that are out of range.
held_bytes measure(const steps::string_rows& rows, u64 count, executor& on);

/// For each flag, how many before it are not 0, and then how many are in all.
row_places rank_flags(const held_bytes& flags, u32 flag_width, executor& on);
/// The rows that were flagged.
picks flagged_rows(const row_places& ranks, executor& on);

/// `first`, `first + step` and so on; plus each of `from`, if that is given.
held_bytes count_from(u64 first, u64 step, u64 count, u32 width, executor& on,
                      steps::integers from = {});

// Picks must be within what they pick from.

held_bytes take_values(const held_bytes& values, u64 width, const picks& chosen, executor& on);
/// No flags stand for all ones.
held_bytes take_flags(const held_bytes& flags, const picks& chosen, bool of_blank, executor& on);
/// A dictionary is shared, not cut down.
column take(const column& whole, const picks& chosen, executor& on);

/// The rows of a column that has codes, as a column of its entries' type.
column expand(const column& coded, executor& on);

/// Whether two columns of one type have the same bytes in all their buffers.
bool is_identical(const column& left, const column& right, executor& on);

/// The same rows, with no text or child rows before or after them. It copies only offsets.
column trim(const column& whole, executor& on);

/// Whether the column or a child has a declared dictionary with entries. Such a column holds
/// information even when it has no rows.
bool has_categories(const column& own);

/// Columns of one field, end to end and trimmed. Dictionaries that differ become their union, in
/// order of first appearance. Throws a `column_overflow` also if ordered dictionaries disagree.
column join(std::span<const column> parts, executor& on);
record_batch join(std::span<const record_batch> parts, executor& on);

/// Calls `work` for each number below `count`, side by side on a CPU. It throws what the lowest
/// number threw.
void for_each_column(u64 count, executor& on, const std::function<void(u64)>& work);

/// Runs `work`, and names the column in its errors.
void within_column(const field& of, const std::function<void()>& work);

}  // namespace warppack::table
