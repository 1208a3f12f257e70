// What lies under a tile's nulls. Both calls make each validity byte 0 or 1.
#pragma once

#include "warppack/codecs/light/group.hpp"
#include "warppack/engine/tile.hpp"
#include "warppack/simt/collectives.cuh"

namespace warppack::engine::cuda {

/// Fills the nulls as `null_fill_span` says. A warp takes a span, 32 elements at a time.
WARPPACK_DEVICE void fill_nulls(simt::block block, codecs::light::elements values,
                                std::byte* validity) {
  const simt::warp warp;
  for (u32 first = null_fill_span * simt::warp_index(block); first < values.count;
       first += null_fill_span * simt::warp_count(block)) {
    const u32 end = lesser(first + null_fill_span, values.count);
    const auto valid_from = [&](u32 row) {
      return warp.ballot(row + warp.lane() < end && validity[row + warp.lane()] != std::byte{});
    };
    u32 source = end;
    WARPPACK_NO_UNROLL
    for (u32 row = first; row < end && source == end; row += simt::warp_size) {
      if (const u32 valid = valid_from(row); valid != 0) source = row + simt::lowest_bit(valid);
    }
    WARPPACK_NO_UNROLL
    for (u32 row = first; row < end; row += simt::warp_size) {
      const u32 valid = valid_from(row);
      const auto last_among = [&](u32 lanes) {
        return lanes == 0 ? source : row + bit_length(lanes) - 1;
      };
      if ((valid >> warp.lane() & 1) != 0) {
        validity[row + warp.lane()] = std::byte{1};
      } else if (row + warp.lane() < end) {
        values.set<u64>(
            row + warp.lane(),
            source == end ? 0 : values.at<u64>(last_among(valid & simt::lower_lanes(warp))));
      }
      source = last_among(valid);
    }
  }
}

WARPPACK_DEVICE void zero_nulls(simt::block block, codecs::light::elements values,
                                std::byte* validity) {
  for (u32 element = block.thread(); element < values.count; element += block.size()) {
    if (validity[element] == std::byte{}) {
      values.set<u64>(element, 0);
    } else {
      validity[element] = std::byte{1};
    }
  }
}

}  // namespace warppack::engine::cuda
