// The fibers' version of src/warppack/simt/handoff.cuh, which documents these names.
#pragma once

#include <utility>

#include "warppack/simt/machine.cuh"

namespace warppack::simt {

inline u32 atomic_swap(u32* word, u32 value) {
  fibers::yield(false);
  return std::exchange(*word, value);
}

inline void order_across_blocks() {}

}  // namespace warppack::simt
