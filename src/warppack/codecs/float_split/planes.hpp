// The CPU's inner loops, over whole units.
#pragma once

#include "warppack/codecs/float_split/units.hpp"

namespace warppack::codecs::float_split {

struct planes {
  std::byte* exponents;
  std::byte* mantissas;
  u32 plane_bytes;
};

void split_units(dtype type, const std::byte* values, u32 units, planes to);
void merge_units(dtype type, planes from, u32 units, std::byte* values);

}  // namespace warppack::codecs::float_split
