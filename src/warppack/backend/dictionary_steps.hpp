// Steps that find the distinct strings of a column.
#pragma once

#include "warppack/backend/column_steps.hpp"

namespace warppack::steps {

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

/// A `claiming` step. An item is a row.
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

}  // namespace warppack::steps
