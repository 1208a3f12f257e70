// A warp picks the matches of one region from its candidates, greedily, comparing 32 bytes a step.
#pragma once

#include "warppack/codecs/matching/candidates.cuh"

namespace warppack::codecs::matching {

WARPPACK_DEVICE bool repeats(const std::byte* data, u32 position, u32 offset) {
  return data[position] == data[position - offset];
}

/// Where the bytes from `position` on stop equalling those `offset` before, or `limit`.
WARPPACK_DEVICE u32 extend_match(simt::warp warp, const std::byte* data, u32 position, u32 offset,
                                 u32 limit) {
  constexpr u32 lane_bytes = 8;
  for (;; position += 32 * lane_bytes) {
    const u32 own = position + lane_bytes * warp.lane();
    u32 equal = 0;
    if (own + lane_bytes <= limit) {
      const auto here = simt::load_straddling<2>(data + own);
      const auto there = simt::load_straddling<2>(data + own - offset);
      const u32 low = here.at[0] ^ there.at[0];
      const u32 high = here.at[1] ^ there.at[1];
      equal = low != 0 ? simt::lowest_bit(low) / 8 : high != 0 ? 4 + simt::lowest_bit(high) / 8 : 8;
    } else {
      while (own + equal < limit && repeats(data, own + equal, offset)) ++equal;
    }
    if (const u32 stopped = warp.ballot(equal < lane_bytes); stopped != 0) {
      return warp.shuffle(own + equal, simt::lowest_bit(stopped));
    }
  }
}

/// Lists the matches that start in the region, and returns how many. Only the last can pass the
/// region's end.
WARPPACK_DEVICE u32 parse_region(simt::warp warp, match_input input, u32 region, u32 long_rows,
                                 region_scratch& scratch) {
  // A candidate from the long context is worth up to this many more literals.
  constexpr u32 patience = 3;
  const u32 limit = input.size - closing_literals;
  u32 count = 0;
  u32 resume = region;
  warp.sync();  // Matches will overwrite what other lanes stored.
  WARPPACK_NO_UNROLL
  for (u32 row = 0; row < region_rows; row = greater(row + 1, (resume - region) / 32)) {
    const u32 row_start = region + 32 * row;
    const u32 candidate = scratch.candidates()[32 * row + warp.lane()];
    u32 untried = warp.ballot(candidate != 0) & ~0U << (greater(resume, row_start) - row_start);
    if (untried == 0) continue;
    const u32 promising = warp.ballot((long_rows >> row & 1) != 0);
    const u32 soon = promising >> warp.lane() & ((2U << patience) - 1);
    const u32 preferred_lane = warp.lane() + (soon == 0 ? 0 : simt::lowest_bit(soon));
    const u32 preferred = warp.shuffle(candidate << 16 | (32 * row + warp.lane()), preferred_lane);

    WARPPACK_NO_UNROLL
    do {
      const u32 tried = warp.shuffle(preferred, simt::lowest_bit(untried));
      const u32 position = region + (tried & 0xffff);
      const u32 offset = tried >> 16;
      const u32 own = lesser(position + warp.lane(), limit);
      const u32 unequal = warp.ballot(!repeats(input.data, own, offset) || own == limit);
      resume = position + simt::trailing_zeros(unequal);
      if (unequal == 0) resume = extend_match(warp, input.data, resume, offset, limit);
      // A false candidate is written too, and the next one replaces it.
      if (warp.lane() == 0)
        simt::store(reinterpret_cast<std::byte*>(scratch.matches + count),
                    simt::words<2>{resume, tried});
      const bool is_match = unequal % (1U << min_match) == 0;
      count += is_match ? 1 : 0;
      resume = is_match ? resume : position + 1;
      untried &= simt::shift_out(~0U, resume - row_start);
    } while (untried != 0);
  }
  return count;
}

/// A match can begin before the position where the tables knew of it.
WARPPACK_DEVICE void extend_backwards(simt::warp warp, const std::byte* data, u32 region,
                                      found_match* matches, u32 count) {
  warp.sync();
  WARPPACK_NO_UNROLL
  for (u32 index = warp.lane(); index < count; index += 32) {
    const found_match own = matches[index];
    const u32 earliest = greater<u32>(index == 0 ? region : matches[index - 1].end, own.offset);
    u32 start = region + own.start_in_region;
    while (start > earliest && repeats(data, start - 1, own.offset)) --start;
    matches[index].start_in_region = static_cast<u16>(start - region);
  }
  warp.sync();
}

}  // namespace warppack::codecs::matching
