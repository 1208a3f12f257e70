// Two f16 numbers in a word, the first in its low half. Like machine.cuh, it has a twin for fibers.
#pragma once

#include "warppack/simt/machine.cuh"

namespace warppack::simt {

struct half_pair {
  u32 bits;
};

/// Rounded once.
WARPPACK_DEVICE half_pair multiply_add(half_pair a, half_pair b, half_pair c) {
  asm("fma.rn.f16x2 %0, %1, %2, %0;" : "+r"(c.bits) : "r"(a.bits), "r"(b.bits));
  return c;
}

/// It costs nothing as an operand.
WARPPACK_DEVICE half_pair magnitudes(half_pair a) {
  asm("abs.f16x2 %0, %0;" : "+r"(a.bits));
  return a;
}

/// This and the next take numbers with no sign.
WARPPACK_DEVICE half_pair greater_of(half_pair a, half_pair b) {
#if __CUDA_ARCH__ >= 800
  asm("max.f16x2 %0, %0, %1;" : "+r"(a.bits) : "r"(b.bits));
  return a;
#else
  return {__vmaxu2(a.bits, b.bits)};
#endif
}

WARPPACK_DEVICE half_pair least_of(half_pair a, half_pair b, half_pair c) {
  return {__vimin3_u16x2(a.bits, b.bits, c.bits)};
}

}  // namespace warppack::simt
