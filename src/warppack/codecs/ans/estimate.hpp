#pragma once

#include "warppack/codecs/ans/model.hpp"
#include "warppack/codecs/statistics/information.hpp"
#include "warppack/codecs/step.hpp"

namespace warppack::codecs::ans {

/// The section that such symbols would make. Coding a sample would overstate its table and states.
WARPPACK_HOST_DEVICE size_estimate estimate_section(information symbols, parameters settings) {
  constexpr u32 stream_overhead = 70;
  if (symbols.total == 0) return {};
  const u32 table_bytes = 2 * width_bytes + symbols.distinct * 3 / 4;
  if (symbols.distinct == 1) return {0, table_bytes};
  const auto for_streams = [&](u32 bytes) {
    return static_cast<u32>(u64{symbols.total} * bytes >> settings.stream_bits);
  };
  // The states hold some of the symbols, but take their room even if there are next to none.
  const u32 coded =
      greater(symbols.bits() / 8 + for_streams(stream_overhead), for_streams(state_bytes + 8));
  return {lesser(coded, symbols.total), table_bytes};
}

}  // namespace warppack::codecs::ans
