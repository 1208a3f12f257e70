// The fibers' version of src/warppack/simt/tensor_core.cuh.
#pragma once

#include <array>

#include "warppack/codecs/cast/floats.hpp"
#include "warppack/simt/machine.cuh"

namespace warppack::simt {

template <dtype Type>
void add_product(float (&sums)[4], const u32 (&left)[4], const u32 (&right)[2],
                 const site& here = site::current()) {
  using format =
      std::conditional_t<Type == dtype::bf16, codecs::cast::bf16_format, codecs::cast::f16_format>;
  // Four neighbouring lanes have a row of the left matrix, or a column of the right.
  const auto of_all_lanes = [&](u32 first, u32 second) {
    std::array<u64, warp_size> all{};
    std::copy_n(fibers::exchange_in_warp(u64{second} << 32 | first, here), warp_size, all.begin());
    return all;
  };
  const std::array rows{of_all_lanes(left[0], left[2]), of_all_lanes(left[1], left[3])};
  const auto columns = of_all_lanes(right[0], right[1]);
  const u32 lane = lane_in_any_block();
  for (u32 i = 0; i < 4; ++i) {
    double sum = sums[i];
    for (u32 term = 0; term < 16; ++term) {
      const auto factor = [&](const std::array<u64, warp_size>& all, u32 line) {
        return format::widen(static_cast<u16>(all[4 * line + term / 4] >> term % 4 * 16));
      };
      sum += double{factor(rows[i / 2], lane / 4)} * factor(columns, lane % 4 * 2 + i % 2);
    }
    sums[i] = static_cast<float>(sum);
  }
}

inline void flip_if_equal(u32& word, u32 bits, u32 one, u32 other) {
  if (one == other) word ^= bits;
}

}  // namespace warppack::simt
