// Putting rows of strings end to end, which both directions need.
#pragma once

#include "warppack/backend/executor.hpp"
#include "warppack/core/error.hpp"
#include "warppack/table/column.hpp"

namespace warppack::table {

inline steps::row_validity validity_of(const column& own) {
  return {own.validity.empty() ? nullptr : own.validity.data()};
}

inline steps::string_list list_of(const column& own) {
  const u32 width = size_of(own.field.type.storage);
  return {{own.offsets.data(), width},
          own.offsets.size() / width - 1,
          own.text.data(),
          own.text.size()};
}

/// Throws if a code of a row that is not null is beyond the dictionary, whose offsets must be
/// sound. `lengths` may be null. Waits.
inline steps::string_rows measure_codes(const column& own, u32* lengths, executor& on) {
  const steps::string_rows rows{
      list_of(own), {own.values.data(), own.field.type.value_bytes()}, validity_of(own)};
  if (const u64 beyond = on.count(steps::measure_strings{rows, lengths}, own.rows); beyond != 0) {
    throw error(error_kind::bad_data, beyond, beyond == 1 ? " code is" : " codes are",
                " beyond the dictionary of ", rows.list.count, " strings");
  }
  return rows;
}

/// Where strings of known lengths lie when they are put end to end.
struct string_places {
  held<std::byte> offsets;
  u32 width;
  u64 count;
  u64 text_bytes;

  /// Waits.
  string_places(const held<u32>& lengths, u32 offset_width, executor& on)
      : offsets(on.allocate_bytes((lengths.size() + 1) * offset_width)),
        width(offset_width),
        count(lengths.size()) {
    const auto scratch = on.allocate<u64>(steps::sum_lengths::most_parts);
    text_bytes =
        on.count(steps::sum_lengths{lengths.data(), offsets.data(), width, scratch.data()}, count);
  }

  bool fits_offsets() const { return text_bytes >> (8 * width - 1) == 0; }

  /// The text of `rows`, which must be the strings that were measured.
  held_bytes gather(const steps::string_rows& rows, executor& on) const {
    const u32 grain = on.memory() == memory_kind::device ? 16 : 256;
    const held<std::byte> text = on.allocate_bytes(text_bytes);
    on.run(steps::copy_strings{rows, count, {offsets.data(), width}, text.data(), grain},
           ceil_div<u64>(text_bytes, grain));
    return text;
  }
};

}  // namespace warppack::table
