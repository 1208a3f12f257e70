// The one argument of the timed kernels. NVRTC reads this file.
#pragma once

#include "warppack/core/integer.hpp"

namespace warppack::bench {

inline constexpr u32 device_chunk_bytes = 64 << 10;

/// Chunks at a fixed pitch in device memory.
struct strided_chunks {
  std::byte* data;
  u64 pitch;
  std::size_t* sizes;
};

struct device_job {
  strided_chunks input;
  strided_chunks output;
  strided_chunks scratch;
  double* total;
  u32 count;
};

}  // namespace warppack::bench
