#pragma once

#include "warppack/codecs/statistics/information.hpp"
#include "warppack/simt/collectives.cuh"

namespace warppack::codecs {

/// Of a histogram of bytes, in every lane.
WARPPACK_DEVICE information information_in(simt::warp warp, const u32* counts) {
  information own;
  WARPPACK_NO_UNROLL
  for (u32 symbol = warp.lane(); symbol < 256; symbol += simt::warp_size) own.add(counts[symbol]);
  return {warp.sum(own.total), warp.sum(own.distinct),
          simt::wide_sum(warp, own.weighted_logarithms)};
}

}  // namespace warppack::codecs
