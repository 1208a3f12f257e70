// Steps on a column's validity, words and strings.
#pragma once

#include "warppack/core/integer.hpp"

namespace warppack::steps {

/// Signed integers whose width is known only at run time. Negative ones read as 2^63 or more.
struct integers {
  const std::byte* data = nullptr;
  u32 width = 0;

  WARPPACK_HOST_DEVICE u64 operator[](u64 index) const {
    if (width == 4) return widened<std::int32_t>(index);
    if (width == 8) return widened<std::int64_t>(index);
    return width == 2 ? widened<std::int16_t>(index) : widened<std::int8_t>(index);
  }

  template <class T>
  WARPPACK_HOST_DEVICE u64 widened(u64 index) const {
    return static_cast<u64>(std::int64_t{reinterpret_cast<const T*>(data)[index]});
  }
};

/// The same, to be written.
struct integer_room {
  std::byte* data;
  u32 width;

  WARPPACK_HOST_DEVICE void set(u64 index, u64 value) const {
    if (width == 4) return set_as<u32>(index, value);
    if (width == 8) return set_as<u64>(index, value);
    return width == 2 ? set_as<u16>(index, value) : set_as<u8>(index, value);
  }

  template <class T>
  WARPPACK_HOST_DEVICE void set_as(u64 index, u64 value) const {
    reinterpret_cast<T*>(data)[index] = static_cast<T>(value);
  }
};

struct row_validity {
  const std::byte* bytes = nullptr;  ///< Null if no row is.

  WARPPACK_HOST_DEVICE bool is_null(u64 row) const {
    return bytes != nullptr && bytes[row] == std::byte{};
  }
};

/// Also stands for lists, whose "text" is their elements and has no address.
struct string_list {
  integers offsets;
  u64 count;
  const std::byte* text;
  u64 text_bytes;
};

/// Rows of strings: those that codes pick from a list, or without codes the list itself.
struct string_rows {
  string_list list;
  integers codes = {};
  row_validity validity = {};

  WARPPACK_HOST_DEVICE u64 entry(u64 row) const { return codes.width == 0 ? row : codes[row]; }
  WARPPACK_HOST_DEVICE const std::byte* start(u64 row) const {
    return list.text + list.offsets[entry(row)];
  }
};

inline constexpr u64 byte_ones = 0x0101010101010101;

/// 1 in each byte that is not 0.
WARPPACK_HOST_DEVICE u64 nonzero_bytes(u64 word) {
  constexpr u64 low_bits = 0x7f * byte_ones;
  return (((word & low_bits) + low_bits) | word) >> 7 & byte_ones;
}

/// An item is eight rows. Counts the zeros.
struct unpack_bits {
  const std::byte* bits;
  u64 first_bit;
  u64 rows;
  std::byte* bytes;  ///< Aligned to 8.

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    const std::byte* const own = bits + first_bit / 8 + item;
    const u32 shift = first_bit % 8;
    const auto count = static_cast<u32>(lesser<u64>(rows - 8 * item, 8));
    const u32 pair =
        static_cast<u32>(own[0]) | (shift + count > 8 ? static_cast<u32>(own[1]) << 8 : 0);
    const u64 eight = pair >> shift & ((1U << count) - 1);
    // Each byte keeps one bit of its copy.
    const u64 flags = nonzero_bytes(eight * byte_ones & 0x8040201008040201);
    if (count == 8) {
      reinterpret_cast<u64*>(bytes)[item] = flags;
    } else {
      memcpy(bytes + 8 * item, &flags, count);
    }
    return count - (flags * byte_ones >> 56);
  }
};

/// An item is a byte of the bitmap, which is zero beyond the rows. Counts the set bits.
struct pack_bits {
  const std::byte* bytes;
  u64 rows;
  std::byte* bits;

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    u64 eight = 0;
    if (8 * item + 8 <= rows) {
      eight = load_le<u64>(bytes + 8 * item);
    } else if (8 * item < rows) {
      memcpy(&eight, bytes + 8 * item, rows - 8 * item);
    }
    const u64 flags = nonzero_bytes(eight);
    // The product gathers one bit of each byte in the highest.
    bits[item] = static_cast<std::byte>(flags * 0x0102040810204080 >> 56);
    return flags * byte_ones >> 56;
  }
};

/// Makes i32 of u8 or u16. An item is a row.
struct widen_codes {
  integers narrow;
  i32* wide;

  WARPPACK_HOST_DEVICE u64 operator()(u64 row) const {
    wide[row] = static_cast<i32>(narrow[row] & ((1U << 8 * narrow.width) - 1));
    return 0;
  }
};

/// Moves one word of each value to a plane of its own, or back. A null's is 0. An item is a row.
struct copy_words {
  const std::byte* from;
  u32 from_step;  ///< In words.
  std::byte* to;
  u32 to_step;
  u32 width;  ///< 4 or 8.
  row_validity validity = {};

  WARPPACK_HOST_DEVICE u64 operator()(u64 row) const {
    return width == 4 ? copy_as<u32>(row) : copy_as<u64>(row);
  }

  template <class T>
  WARPPACK_HOST_DEVICE u64 copy_as(u64 row) const {
    reinterpret_cast<T*>(to)[row * to_step] =
        validity.is_null(row) ? 0 : reinterpret_cast<const T*>(from)[row * from_step];
    return 0;
  }
};

/// An item is a group of rows, as the light codecs have them. Counts the nulls in the high half,
/// and in the low half the bytes that their changes would take as patches, or else packed as bits.
struct weigh_nulls {
  static constexpr u32 grain = 512;

  row_validity validity;
  u64 rows;
  bool as_changes;

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    const std::byte* const own = validity.bytes + item * grain;
    const auto count = static_cast<u32>(lesser<u64>(rows - item * grain, grain));
    u32 nulls = own[0] == std::byte{} ? 1 : 0;
    u32 changes = 0;
    for (u32 row = 1; row < count; ++row) {
      nulls += own[row] == std::byte{} ? 1 : 0;
      changes += (own[row] == std::byte{}) != (own[row - 1] == std::byte{}) ? 1 : 0;
    }
    const u32 bytes = as_changes ? 8 + 17 * changes / 8 : changes == 0 ? 0 : count / 8;
    return u64{nulls} << 32 | bytes;
  }
};

/// An item is a row, whose length is 0 if it is null. Counts the rows that lie outside the list or
/// its text; the steps below may run only if there is none.
struct measure_strings {
  string_rows rows;
  u32* lengths;  ///< May be null.

  WARPPACK_HOST_DEVICE u64 operator()(u64 row) const {
    const bool is_null = rows.validity.is_null(row);
    bool sound = true;
    u64 length = 0;
    // A null's code is anything at all, but its offsets are also those of its neighbours.
    if (!is_null || rows.codes.width == 0) {
      const u64 entry = rows.entry(row);
      sound = entry < rows.list.count;
      if (sound) {
        const u64 begin = rows.list.offsets[entry];
        const u64 end = rows.list.offsets[entry + 1];
        length = end - begin;
        sound = begin <= end && end <= rows.list.text_bytes && length >> 32 == 0;
      }
    }
    if (lengths != nullptr) lengths[row] = sound && !is_null ? static_cast<u32>(length) : 0;
    return sound ? 0 : 1;
  }
};

/// Rows as they lie end to end. An item is `grain` of their bytes or elements, so that the work is
/// even however the lengths vary.
struct joined_rows {
  integers offsets;  ///< From 0.
  u64 count;
  u32 grain;

  /// Calls `visit(row, place in the row, place in all, length)` for each stretch of the item.
  template <class Visit>
  WARPPACK_HOST_DEVICE void for_each_stretch(u64 item, const Visit& visit) const {
    const u64 stop = lesser((item + 1) * grain, offsets[count]);
    u64 at = item * grain;
    for (u64 row = row_at(at, 0); at < stop; ++row) {
      // A few empty rows are passed sooner one by one.
      if (offsets[row + 1] <= at && offsets[lesser(row + 8, count)] <= at) row = row_at(at, row);
      const u64 end = lesser(stop, offsets[row + 1]);
      if (end != at) visit(row, at - offsets[row], at, end - at);
      at = end;
    }
  }

  /// The row that holds place `at`, which is row `low` or a later one.
  WARPPACK_HOST_DEVICE u64 row_at(u64 at, u64 low) const {
    for (u64 high = count; high - low > 1;) {
      const u64 middle = low + (high - low) / 2;
      (offsets[middle] <= at ? low : high) = middle;
    }
    return low;
  }
};

/// Puts strings end to end.
struct copy_strings {
  string_rows rows;
  joined_rows joined;
  std::byte* text;

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    joined.for_each_stretch(item, [&](u64 row, u64 within, u64 at, u64 length) {
      memcpy(text + at, rows.start(row) + within, length);
    });
    return 0;
  }
};

/// The same for lists, but it gives each element's number.
struct number_elements {
  string_rows rows;
  joined_rows joined;
  u64* elements;

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    joined.for_each_stretch(item, [&](u64 row, u64 within, u64 at, u64 length) {
      const u64 first = rows.list.offsets[rows.entry(row)] + within;
      for (u64 i = 0; i < length; ++i) elements[at + i] = first + i;
    });
    return 0;
  }
};

/// The one piece of work whose items depend on each other: lengths 3 0 2 give offsets 0 3 3 5, and
/// a sum of 5. The sum is right even where the offsets are too narrow for it.
struct sum_lengths {
  static constexpr u32 most_parts = 4096;

  const u32* lengths;
  integer_room offsets;
  u64* part_sums;  ///< Scratch for `most_parts` words.
};

}  // namespace warppack::steps
