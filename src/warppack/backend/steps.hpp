// The work on columns and slices besides coding frames, written once for the CPU and the GPU.
//
// A step is a function of an item's number. Items run in any order, and what they return is summed.
#pragma once

#include <variant>

#include "warppack/backend/chunk_steps.hpp"
#include "warppack/backend/cuts.hpp"
#include "warppack/core/integer.hpp"

namespace warppack::steps {

/// Signed integers whose width is known only at run time. Negative ones read as 2^63 or more.
struct integers {
  const std::byte* data = nullptr;
  u32 width = 0;

  WARPPACK_HOST_DEVICE u64 operator[](u64 index) const {
    switch (width) {
      case 1: return widened<std::int8_t>(index);
      case 2: return widened<std::int16_t>(index);
      case 4: return widened<std::int32_t>(index);
      default: return widened<std::int64_t>(index);
    }
  }

  template <class T>
  WARPPACK_HOST_DEVICE u64 widened(u64 index) const {
    return static_cast<u64>(std::int64_t{reinterpret_cast<const T*>(data)[index]});
  }
};

struct row_validity {
  const std::byte* bytes = nullptr;  ///< Null if no row is.

  WARPPACK_HOST_DEVICE bool is_null(u64 row) const {
    return bytes != nullptr && bytes[row] == std::byte{};
  }
};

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

/// An item is a row. Counts the zeros.
struct unpack_bits {
  const std::byte* bits;
  u64 first_bit;
  std::byte* bytes;

  WARPPACK_HOST_DEVICE u64 operator()(u64 row) const {
    const u64 bit = first_bit + row;
    const u32 value = static_cast<u32>(bits[bit / 8]) >> bit % 8 & 1;
    bytes[row] = static_cast<std::byte>(value);
    return 1 - value;
  }
};

/// An item is a byte of the bitmap, which is zero beyond the rows. Counts the set bits.
struct pack_bits {
  const std::byte* bytes;
  u64 rows;
  std::byte* bits;

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    u32 packed = 0;
    u32 set = 0;
    for (u32 bit = 0; bit < 8 && 8 * item + bit < rows; ++bit) {
      const u32 is_set = bytes[8 * item + bit] != std::byte{} ? 1 : 0;
      packed |= is_set << bit;
      set += is_set;
    }
    bits[item] = static_cast<std::byte>(packed);
    return set;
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

/// Takes one word of each wide decimal, and 0 of a null. An item is a row.
struct take_word {
  const u64* first;
  u32 words;
  row_validity validity;
  u64* plane;

  WARPPACK_HOST_DEVICE u64 operator()(u64 row) const {
    plane[row] = validity.is_null(row) ? 0 : first[row * words];
    return 0;
  }
};

/// Interleaves planes that lie `pitch` words apart. An item is a word of the result.
struct join_words {
  const u64* planes;
  u64 pitch;
  u32 words;  ///< 2 or 4.
  u64* joined;

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    joined[item] = planes[(item & (words - 1)) * pitch + (item >> words / 2)];
    return 0;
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

/// Puts rows end to end. An item is `grain` bytes of the result, so that the work is even however
/// the lengths vary.
struct copy_strings {
  string_rows rows;
  u64 count;
  integers offsets;  ///< Of the result, from 0.
  std::byte* text;
  u32 grain;

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    const u64 stop = lesser((item + 1) * grain, offsets[count]);
    u64 row = 0;
    for (u64 at = item * grain; at < stop; ++row) {
      if (offsets[row + 1] <= at) row = row_at(at, row);
      const u64 bytes = lesser(stop, offsets[row + 1]) - at;
      memcpy(text + at, rows.start(row) + (at - offsets[row]), bytes);
      at += bytes;
    }
    return 0;
  }

  /// The row that holds byte `at`, which is row `low` or a later one.
  WARPPACK_HOST_DEVICE u64 row_at(u64 at, u64 low) const {
    for (u64 high = count; high - low > 1;) {
      const u64 middle = low + (high - low) / 2;
      (offsets[middle] <= at ? low : high) = middle;
    }
    return low;
  }
};

/// Finds each row's leader, the first row with the same string, in rounds. Rows without a leader
/// claim a slot by their hash, the earliest gets it, and those that equal it follow it. Equal
/// strings share their fate, so the result does not depend on the order of threads.
struct leader_search {
  static constexpr u32 no_leader = ~u32{0};

  string_rows rows;
  const u32* lengths;
  u32 count;  ///< Of rows, and of slots.
  u32 round;
  u64* slots;  ///< Zero at the start of a round; then the complement of a row.
  u32* claimed;
  u32* leaders;

  WARPPACK_HOST_DEVICE bool is_open(u64 row) const {
    return leaders[row] == no_leader && !rows.validity.is_null(row);
  }
};

/// An item is a row. Instead of a number it returns a slot, or null, which whoever runs it must
/// raise atomically to at least the complement of the row.
struct claim_slots {
  leader_search search;

  WARPPACK_HOST_DEVICE u64* operator()(u64 row) const {
    if (!search.is_open(row)) return nullptr;
    constexpr u64 multiplier = 0x9e3779b97f4a7c15;
    const std::byte* text = search.rows.start(row);
    const u32 length = search.lengths[row];
    u64 hash = (u64{search.round + 1} << 32 | length) * multiplier;
    for (u32 at = 0; at < length; ++at) {
      hash = (hash ^ hash >> 29 ^ static_cast<u64>(text[at])) * multiplier;
    }
    const u32 slot = multiply_high(static_cast<u32>(hash >> 32), search.count);
    search.claimed[row] = slot;
    return search.slots + slot;
  }
};

/// An item is a row. Counts new leaders in the high half, and rows left open in the low half.
struct follow_leaders {
  leader_search search;

  WARPPACK_HOST_DEVICE u64 operator()(u64 row) const {
    if (!search.is_open(row)) return 0;
    const u64 winner = ~search.slots[search.claimed[row]];
    if (winner != row && !are_equal(row, winner)) return 1;
    search.leaders[row] = static_cast<u32>(winner);
    return winner == row ? u64{1} << 32 : 0;
  }

  WARPPACK_HOST_DEVICE bool are_equal(u64 row, u64 other) const {
    const u32 length = search.lengths[row];
    if (length != search.lengths[other]) return false;
    const std::byte* own = search.rows.start(row);
    const std::byte* theirs = search.rows.start(other);
    for (u32 at = 0; at < length; ++at) {
      if (own[at] != theirs[at]) return false;
    }
    return true;
  }
};

/// An item is a row.
struct mark_leaders {
  const u32* leaders;
  u32* marks;

  WARPPACK_HOST_DEVICE u64 operator()(u64 row) const {
    marks[row] = leaders[row] == row ? 1 : 0;
    return 0;
  }
};

/// Gives each row its leader's code, and lists the leaders. An item is a row.
struct assign_codes {
  const u32* leaders;
  const i32* leaders_before;
  i32* codes;
  i32* entry_rows;

  WARPPACK_HOST_DEVICE u64 operator()(u64 row) const {
    const u32 leader = leaders[row];
    const i32 code = leader == leader_search::no_leader ? 0 : leaders_before[leader];
    codes[row] = code;
    if (leader == row) entry_rows[code] = static_cast<i32>(row);
    return 0;
  }
};

/// The one piece of work whose items depend on each other: lengths 3 0 2 give offsets 0 3 3 5, and
/// a sum of 5. The sum is right even where the offsets are too narrow for it.
struct sum_lengths {
  static constexpr u32 most_parts = 4096;

  const u32* lengths;
  std::byte* offsets;
  u32 width;       ///< 4 or 8.
  u64* part_sums;  ///< Scratch for `most_parts` words.

  WARPPACK_HOST_DEVICE void store(u64 index, u64 offset) const {
    if (width == 4) {
      reinterpret_cast<u32*>(offsets)[index] = static_cast<u32>(offset);
    } else {
      reinterpret_cast<u64*>(offsets)[index] = offset;
    }
  }
};

using step =
    std::variant<unpack_bits, pack_bits, widen_codes, take_word, join_words, measure_strings,
                 copy_strings, claim_slots, follow_leaders, mark_leaders, assign_codes, sum_lengths,
                 copy_cuts, reorder_bytes, sum_segments, check_sums>;

}  // namespace warppack::steps
