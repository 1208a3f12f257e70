// Pixels of CUDA surfaces, as unsigned integers. Like machine.cuh, it has a twin for fibers.
#pragma once

#include "warppack/simt/machine.cuh"
#include "warppack/simt/surface_layout.hpp"

namespace warppack::simt {

/// CUDA has no overloads for `unsigned long`.
template <class Bits>
struct surface_word {
  using type = Bits;
};

template <>
struct surface_word<u64> {
  using type = unsigned long long;
};

/// `at` counts pixels, and lies inside.
template <class Bits>
WARPPACK_DEVICE Bits read_surface(u64 object, surface_layout layout, triple at) {
  using word = typename surface_word<Bits>::type;
  const auto x = static_cast<int>(at.x * sizeof(Bits));
  const auto y = static_cast<int>(at.y);
  const auto z = static_cast<int>(at.z);
  switch (layout) {
    case surface_layout::line: return surf1Dread<word>(object, x);
    case surface_layout::image: return surf2Dread<word>(object, x, y);
    case surface_layout::volume: return surf3Dread<word>(object, x, y, z);
    case surface_layout::layered_lines: return surf1DLayeredread<word>(object, x, z);
    default: return surf2DLayeredread<word>(object, x, y, z);
  }
}

template <class Bits>
WARPPACK_DEVICE void write_surface(u64 object, surface_layout layout, triple at, Bits pixel) {
  const typename surface_word<Bits>::type word = pixel;
  const auto x = static_cast<int>(at.x * sizeof(Bits));
  const auto y = static_cast<int>(at.y);
  const auto z = static_cast<int>(at.z);
  switch (layout) {
    case surface_layout::line: return surf1Dwrite(word, object, x);
    case surface_layout::image: return surf2Dwrite(word, object, x, y);
    case surface_layout::volume: return surf3Dwrite(word, object, x, y, z);
    case surface_layout::layered_lines: return surf1DLayeredwrite(word, object, x, z);
    default: return surf2DLayeredwrite(word, object, x, y, z);
  }
}

}  // namespace warppack::simt
