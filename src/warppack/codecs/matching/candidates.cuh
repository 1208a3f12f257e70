// For every position, the latest earlier one that probably starts with the same bytes.
//
// There are two hash tables, of the next 4 and the next 8 bytes, and the longer context wins. A
// warp looks up a row of 32 positions and then enters it. Warps hash their regions at the same time
// but take turns at the tables, so the result is that of going through the input in order.
#pragma once

#include "warppack/codecs/matching/device_layout.hpp"
#include "warppack/simt/collectives.cuh"
#include "warppack/simt/copy.cuh"

namespace warppack::codecs::matching {

struct match_input {
  const std::byte* data;
  u32 size;
  u32 element_bytes;  ///< Matches are looked for only at multiples of this power of two.
};

template <class Group>
class candidate_finder {
 public:
  /// Small inputs get small tables, which are quicker to clear. A barrier must follow.
  WARPPACK_DEVICE candidate_finder(Group block, u32* tables, u32 table_bits, match_input input)
      : block_(block),
        tables_(tables),
        table_bits_(table_bits),
        input_(input),
        bits_(lesser(greater(bit_length(input.size), 8U), table_bits)) {
    for (u32 at = 4 * block.thread(); at < 1U << bits_; at += 4 * block.size()) {
      simt::store(reinterpret_cast<std::byte*>(tables + at), simt::words<4>{});
      simt::store(reinterpret_cast<std::byte*>(tables + (1U << table_bits) + at), simt::words<4>{});
    }
  }

  /// Fills `candidates` for the caller's warp's region. Returns a bit for each row, set if the
  /// lane's candidate there came from the longer context.
  WARPPACK_DEVICE u32 find(u32 region, u16* candidates) const {
    const simt::warp warp = block_.own_warp();
    const u32 first = region + warp.lane();
    u32 found[region_rows][2];
    u32 searched_rows = searched_rows_from(first);
    if (warp.ballot(first < 4 || first + region_bytes + last_match_distance > input_.size) == 0) {
      hash_rows(first, ~0U, found);
    } else {
      hash_rows(first, searched_rows, found);
    }
    const u32 run_rows = searched_rows & rows_in_runs(warp, found);
    searched_rows &= ~run_rows;

    const u32 own_turn = simt::warp_index(block_);
    WARPPACK_NO_UNROLL
    for (u32 turn = 0; turn < simt::warp_count(block_); ++turn) {
      if (turn != 0) block_.sync();
      if (turn != own_turn) continue;
      WARPPACK_UNROLL
      for (u32 row = 0; row < region_rows; ++row) {
        exchange(warp, first + 32 * row, (searched_rows >> row & 1) != 0, found[row]);
      }
    }

    u32 long_rows = 0;
    WARPPACK_UNROLL
    for (u32 row = 0; row < region_rows; ++row) {
      const bool searched = (searched_rows >> row & 1) != 0;
      u32 long_offset = searched ? offset_in(found[row][1]) : 0;
      if ((run_rows >> row & 1) != 0) long_offset = run_period;
      const u32 offset = long_offset == 0 && searched ? offset_in(found[row][0]) : long_offset;
      candidates[32 * row + warp.lane()] = static_cast<u16>(offset);
      long_rows |= long_offset != 0 ? 1U << row : 0;
    }
    return long_rows;
  }

 private:
  /// Inside a run of one value of up to this size, the best match is the run itself. Such positions
  /// stay out of the tables, which so keep the starts of runs and see fewer colliding lanes.
  static constexpr u32 run_period = 8;

  using row_hashes = u32[region_rows][2];

  /// An empty table entry looks like position 0, and the first bytes may lie after a word boundary.
  WARPPACK_DEVICE u32 searched_rows_from(u32 first) const {
    if (first + last_match_distance > input_.size || (first & (input_.element_bytes - 1)) != 0)
      return 0;
    const u32 rows = (input_.size - last_match_distance - first) / 32 + 1;
    return ~simt::shift_out(~0U, rows) & (first < 4 ? ~1U : ~0U);
  }

  WARPPACK_DEVICE void hash_rows(u32 first, u32 readable_rows, row_hashes& hashes) const {
    const u32 skipped = simt::misalignment(input_.data + first, 4);
    const std::byte* const aligned = input_.data + first - skipped;
    WARPPACK_UNROLL
    for (u32 row = 0; row < region_rows; ++row) {
      u32 around[3] = {};
      WARPPACK_UNROLL
      for (u32 i = 0; i < 3; ++i) {
        if ((readable_rows >> row & 1) != 0)
          around[i] = reinterpret_cast<const u32*>(aligned)[8 * row + i];
      }
      hashes[row][0] = simt::funnel_shift(around[0], around[1], 8 * skipped) * 0x9e3779b1U;
      hashes[row][1] =
          simt::funnel_shift(around[1], around[2], 8 * skipped) * 0x85ebca77U + hashes[row][0];
    }
  }

  WARPPACK_DEVICE static u32 rows_in_runs(simt::warp warp, const row_hashes& hashes) {
    u32 rows = 0;
    WARPPACK_UNROLL
    for (u32 row = 0; row < region_rows; ++row) {
      // Lanes at the row's end pass on the row before, for the lanes at its start.
      const bool passes_own = warp.lane() < 32 - run_period || row == 0;
      const u32 passed = passes_own ? hashes[row][1] : hashes[row == 0 ? 0 : row - 1][1];
      if (warp.shuffle(passed, warp.lane() - run_period) == hashes[row][1]) rows |= 1U << row;
    }
    return warp.lane() < run_period ? rows & ~1U : rows;
  }

  /// An entry is a position above 8 more bits of its hash. This replaces each hash by the
  /// difference between the new entry and the old, whose low byte is 0 if those bits agree.
  WARPPACK_DEVICE void exchange(simt::warp warp, u32 position, bool searched,
                                u32 (&hashes)[2]) const {
    u32* slots[2];
    u32 entries[2];
    WARPPACK_UNROLL
    for (u32 table = 0; table < 2; ++table) {
      // An idle lane goes through the motions on a slot of its own, with an entry that never wins.
      slots[table] = tables_ + (table << table_bits_) +
                     (searched ? hashes[table] >> (32 - bits_) : warp.lane());
      entries[table] = searched ? blend_bits(0xff, hashes[table] >> 12, position << 8) : 0;
      hashes[table] = entries[table] - *slots[table];
    }
    warp.sync();
    // Of the lanes that share a slot the last must win, or the output would vary from run to run.
    WARPPACK_UNROLL
    for (u32 table = 0; table < 2; ++table) simt::atomic_max(slots[table], entries[table]);
    warp.sync();
  }

  WARPPACK_DEVICE static u32 offset_in(u32 difference) {
    return (difference & ~(max_offset << 8)) == 0 ? difference >> 8 : 0;
  }

  Group block_;
  u32* tables_;
  u32 table_bits_;
  match_input input_;
  u32 bits_;
};

}  // namespace warppack::codecs::matching
