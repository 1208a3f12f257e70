// A warp's way through its share of a section's strips.
#pragma once

#include "warppack/codecs/fsst/section.hpp"
#include "warppack/simt/collectives.cuh"

namespace warppack::codecs::fsst {

/// The sum of `count_of(strip)` from `begin` to `end`, in every lane.
template <class CountOf>
WARPPACK_DEVICE u32 sum_over_strips(simt::warp warp, u32 begin, u32 end, CountOf count_of) {
  u32 sum = 0;
  WARPPACK_NO_UNROLL
  for (u32 strip = begin + warp.lane(); strip < end; strip += simt::warp_size)
    sum += count_of(strip);
  return warp.sum(sum);
}

/// Calls `visit(strip, the sum of the counts before it)` for the strips of the caller's warp.
template <class CountOf, class Visit>
WARPPACK_DEVICE void for_own_strips(simt::block block, u32 strips, CountOf count_of, Visit visit) {
  u32 before = 0;
  WARPPACK_NO_UNROLL
  for (u32 last = 0, strip = simt::warp_index(block); strip < strips;
       last = strip, strip += simt::warp_count(block)) {
    before += sum_over_strips({}, last, strip, count_of);
    visit(strip, before);
  }
}

/// Reads the start of a section, at any alignment.
struct preamble_view {
  const std::byte* data;

  WARPPACK_DEVICE head counts() const {
    head own;
    WARPPACK_UNROLL
    for (u32 i = 0; i < longest_symbol; ++i) own.symbols_of_length[i] = half_word(2 * i);
    return own;
  }

  WARPPACK_DEVICE auto group_counts() const {
    return [own = *this](u32 strip) -> u32 {
      return own.half_word(head::group_counts_at + 2 * strip);
    };
  }

  WARPPACK_DEVICE u16 half_word(u32 at) const {
    return static_cast<u16>(static_cast<u32>(data[at]) | static_cast<u32>(data[at + 1]) << 8);
  }
};

}  // namespace warppack::codecs::fsst
