// The fibers' version of src/warppack/simt/half_pair.cuh.
#pragma once

#include "warppack/codecs/cast/floats.hpp"
#include "warppack/simt/machine.cuh"

namespace warppack::simt {

struct half_pair {
  u32 bits;
};

/// Calls `combine` with the low halves, and then with the high ones.
template <class Combine, class... Pairs>
half_pair each_half(Combine combine, Pairs... pairs) {
  return {u32{combine(static_cast<u16>(pairs.bits)...)} |
          u32{combine(static_cast<u16>(pairs.bits >> 16)...)} << 16};
}

inline half_pair multiply_add(half_pair a, half_pair b, half_pair c) {
  using f16 = codecs::cast::f16_format;
  const auto one = [](u16 x, u16 y, u16 z) -> u16 {
    return f16::narrow(
        codecs::cast::for_rounding(double{f16::widen(x)} * f16::widen(y) + f16::widen(z)));
  };
  return each_half(one, a, b, c);
}

inline half_pair magnitudes(half_pair a) { return {a.bits & 0x7fff7fff}; }

inline half_pair greater_of(half_pair a, half_pair b) { return each_half(greater<u16>, a, b); }

inline half_pair least_of(half_pair a, half_pair b, half_pair c) {
  return each_half(lesser<u16>, each_half(lesser<u16>, a, b), c);
}

}  // namespace warppack::simt
