// Steps that pick rows out of columns, and join columns.
#pragma once

#include "warppack/backend/column_steps.hpp"

namespace warppack::steps {

/// For each row of a result, the row that it is taken from. A null pick gives a blank.
struct row_picks {
  integers rows;
  row_validity validity = {};
};

/// An item is a pick. A blank is zeros.
struct take_values {
  row_picks picks;
  const std::byte* from;
  u64 width;
  u32 word;  ///< 1, 2, 4 or 8 bytes. The width and both addresses are multiples of it.
  std::byte* to;

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    if (word == 8) return take_as<u64>(item);
    if (word == 4) return take_as<u32>(item);
    return word == 2 ? take_as<u16>(item) : take_as<u8>(item);
  }

  template <class T>
  WARPPACK_HOST_DEVICE u64 take_as(u64 item) const {
    const u64 words = width / sizeof(T);
    T* const own = reinterpret_cast<T*>(to) + item * words;
    const bool is_blank = picks.validity.is_null(item);
    const T* const picked =
        reinterpret_cast<const T*>(from) + (is_blank ? 0 : picks.rows[item] * words);
    own[0] = is_blank ? 0 : picked[0];
    for (u64 i = 1; i < words; ++i) own[i] = is_blank ? 0 : picked[i];
    return 0;
  }
};

/// The same for bytes that say yes or no, and all say yes if there are none.
struct take_flags {
  row_picks picks;
  row_validity from;
  bool of_blank;
  std::byte* to;

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    const bool flag = picks.validity.is_null(item) ? of_blank : !from.is_null(picks.rows[item]);
    to[item] = static_cast<std::byte>(flag);
    return 0;
  }
};

/// Makes picks of lists of `size` elements into picks of those. An item is an element.
struct spread_picks {
  row_picks picks;
  u32 size;
  u64* elements;
  std::byte* validity;  ///< Null if no pick is blank.

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    const u64 pick = item / size;
    elements[item] = picks.rows[pick] * size + item % size;
    if (validity != nullptr) validity[item] = picks.validity.bytes[pick];
    return 0;
  }
};

/// An item is a row. Counts those that are not null, and whose code is not below `entries`.
struct check_codes {
  row_picks codes;
  u64 entries;

  WARPPACK_HOST_DEVICE u64 operator()(u64 row) const {
    return codes.rows[row] >= entries && !codes.validity.is_null(row) ? 1 : 0;
  }
};

/// Gives 1 for each flag that is not 0, for `sum_lengths` to rank them. An item is a flag.
struct mark_rows {
  integers flags;
  u32* marks;

  WARPPACK_HOST_DEVICE u64 operator()(u64 row) const {
    marks[row] = flags[row] != 0 ? 1 : 0;
    return 0;
  }
};

/// Lists the rows after which the rank rises. An item is a row.
struct list_marked {
  const u64* ranks;
  u64* rows;

  WARPPACK_HOST_DEVICE u64 operator()(u64 row) const {
    if (ranks[row + 1] != ranks[row]) rows[ranks[row]] = row;
    return 0;
  }
};

/// A `claiming` step, which leaves 0 only for the entries that no row has. An item is a row.
struct mark_entries {
  row_picks codes;
  u64* marks;

  WARPPACK_HOST_DEVICE u64* operator()(u64 row) const {
    return codes.validity.is_null(row) ? nullptr : marks + codes.rows[row];
  }
};

/// Gives each code its new number, `first` on, and a null 0. It may work in place. An item is a
/// row.
struct map_codes {
  row_picks codes;
  integers numbers;
  u64 first;
  integer_room to;

  WARPPACK_HOST_DEVICE u64 operator()(u64 row) const {
    to.set(row, codes.validity.is_null(row) ? 0 : first + numbers[codes.rows[row]]);
    return 0;
  }
};

/// Adds `first`, and `step` for each earlier item, to multiples of integers or else to zeros.
struct shift_integers {
  integers from;
  u64 first;
  u64 step;
  integer_room to;
  u64 factor = 1;

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    to.set(item, (from.width == 0 ? 0 : from[item] * factor) + first + item * step);
    return 0;
  }
};

/// An item is `grain` bytes. Counts the items that differ.
struct count_differences {
  static constexpr u32 grain = 64;

  const std::byte* left;
  const std::byte* right;
  u64 bytes;

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    u8 differing = 0;
    for (u64 at = item * grain; at < lesser((item + 1) * grain, bytes); ++at) {
      differing |= left[at] != right[at] ? 1 : 0;
    }
    return differing != 0 ? 1 : 0;
  }
};

}  // namespace warppack::steps
