// The fibers' version of src/warppack/simt/surface.cuh. An object is the address of a
// `surface_memory`.
#pragma once

#include "warppack/simt/machine.cuh"
#include "warppack/simt/surface_layout.hpp"

namespace warppack::fibers {

struct surface_memory {
  std::byte* pixels;
  simt::triple size;

  template <class Bits>
  static Bits& at(u64 object, simt::triple place) {
    const auto& self = *std::bit_cast<const surface_memory*>(object);
    if (place.x >= self.size.x || place.y >= self.size.y || place.z >= self.size.z) std::abort();
    return reinterpret_cast<Bits*>(
        self.pixels)[(place.z * self.size.y + place.y) * self.size.x + place.x];
  }
};

}  // namespace warppack::fibers

namespace warppack::simt {

template <class Bits>
Bits read_surface(u64 object, surface_layout, triple at) {
  return fibers::surface_memory::at<Bits>(object, at);
}

template <class Bits>
void write_surface(u64 object, surface_layout, triple at, Bits pixel) {
  fibers::surface_memory::at<Bits>(object, at) = pixel;
}

}  // namespace warppack::simt
