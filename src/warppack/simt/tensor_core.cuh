// Matrix products on tensor cores, from sm_80 on. Like machine.cuh, it has a twin for fibers.
#pragma once

#include "warppack/core/dtype.hpp"
#include "warppack/simt/machine.cuh"

namespace warppack::simt {

/// Adds the product of a 16x16 matrix and a 16x8 one to `sums`. Words hold two 16-bit floats. With
/// g = lane / 4 and t = 2 * (lane % 4), a lane has:
///
///   left   [g][t, t + 1]    [g + 8][t, t + 1]    [g][t + 8, t + 9]    [g + 8][t + 8, t + 9]
///   right  [t, t + 1][g]    [t + 8, t + 9][g]
///   sums   [g][t]    [g][t + 1]    [g + 8][t]    [g + 8][t + 1]
template <dtype Type>
WARPPACK_DEVICE void add_product([[maybe_unused]] float (&sums)[4],
                                 [[maybe_unused]] const u32 (&left)[4],
                                 [[maybe_unused]] const u32 (&right)[2]) {
#if __CUDA_ARCH__ >= 800
#define WARPPACK_MMA(type)                                                   \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                 \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]))
  if constexpr (Type == dtype::bf16) {
    WARPPACK_MMA("bf16");
  } else {
    WARPPACK_MMA("f16");
  }
#undef WARPPACK_MMA
#else
  __trap();
#endif
}

/// `if (one == other) word ^= bits`. Over an array of words, the compiler would see an index in
/// that, and move them to local memory.
WARPPACK_DEVICE void flip_if_equal(u32& word, u32 bits, u32 one, u32 other) {
  asm("{ .reg .pred p; setp.eq.u32 p, %2, %3; @p xor.b32 %0, %0, %1; }"
      : "+r"(word)
      : "r"(bits), "r"(one), "r"(other));
}

}  // namespace warppack::simt
