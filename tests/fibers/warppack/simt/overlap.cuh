// The fibers' version of src/warppack/simt/overlap.cuh. Their launches never overlap.
#pragma once

#include "warppack/simt/machine.cuh"

namespace warppack::simt {

inline void let_next_launch_start() {}
inline void wait_for_earlier_launches() {}

/// It reads both ends, so that a sanitizer sees a range that passes its buffer.
inline void prefetch_range(const std::byte* from, u32 bytes) {
  if (!is_aligned(from, 16) || bytes % 16 != 0 || bytes == 0) std::abort();
  for (const std::byte* end : {from, from + bytes - 1}) {
    [[maybe_unused]] const std::byte seen = *static_cast<const volatile std::byte*>(end);
  }
}

}  // namespace warppack::simt
