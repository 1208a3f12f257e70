// The stencil on a CPU, with the kernels' order of operations and so their bits.
#pragma once

#include <atomic>
#include <bit>
#include <cmath>

#include "bench/flows/stencil.hpp"
#include "warppack/core/threads.hpp"

namespace warppack::bench::flows {

template <u32 Radius>
float stencil_at(const stencil_images& images, u32 x, u32 y) {
  const auto at = [&](u32 column, u32 row) {
    return images.input[u64{lesser(row, images.height - 1)} * images.width +
                        lesser(column, images.width - 1)];
  };
  float sum = weight_at<Radius>(0) * at(x, y);
  for (u32 distance = 1; distance <= Radius; ++distance) {
    const float across = at(x - lesser(x, distance), y) + at(x + distance, y);
    const float down = at(x, y - lesser(y, distance)) + at(x, y + distance);
    sum = std::fma(weight_at<Radius>(distance), across + down, sum);
  }
  return sum;
}

/// For images on the host. Any NaN stands for any other, since processors differ in their bits.
template <u32 Radius>
u64 count_wrong_pixels(const stencil_images& images) {
  std::atomic<u32> next_row = 0;
  std::atomic<u64> wrong = 0;
  run_workers(thread_count(0, images.height), [&](u32) {
    for (u32 y = next_row++; y < images.height; y = next_row++) {
      for (u32 x = 0; x < images.width; ++x) {
        const float expected = stencil_at<Radius>(images, x, y);
        const float found = images.output[u64{y} * images.width + x];
        if (std::isnan(expected) && std::isnan(found)) continue;
        if (std::bit_cast<u32>(expected) != std::bit_cast<u32>(found)) ++wrong;
      }
    }
  });
  return wrong;
}

}  // namespace warppack::bench::flows
