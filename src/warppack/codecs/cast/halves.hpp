// Both directions of `cast`, for the elements `first`, `first + stride` and so on.
#pragma once

#include "warppack/codecs/cast/elements.hpp"

namespace warppack::codecs::cast {

WARPPACK_HOST_DEVICE dtype half_type(const stage& self) {
  return self.settings[0] == 0 ? dtype::f16 : dtype::bf16;
}

/// Tells whether all keep the bound.
WARPPACK_HOST_DEVICE bool narrow_all(elements values, elements halves, const std::byte* table,
                                     u32 first, u32 stride) {
  const auto bound = load_le<format::bound_table>(table);
  WARPPACK_NO_UNROLL
  for (u32 i = first; i < values.count; i += stride) {
    halves.set(i, values.get(i));
    if (!values.may_become(i, halves.get(i), bound)) return false;
  }
  return true;
}

WARPPACK_HOST_DEVICE void widen_all(elements halves, elements values, u32 first, u32 stride) {
  WARPPACK_NO_UNROLL
  for (u32 i = first; i < values.count; i += stride) values.set(i, halves.get(i));
}

WARPPACK_HOST_DEVICE elements halves_of(const step& work) {
  return {work.ports[0].data, elements::of(work).count, half_type(*work.stage)};
}

}  // namespace warppack::codecs::cast
