// Both directions of `cast`, for the bits of one element.
#pragma once

#include "warppack/codecs/cast/elements.hpp"

namespace warppack::codecs::cast {

WARPPACK_HOST_DEVICE dtype half_type(const stage& self) {
  return self.settings[0] == 0 ? dtype::f16 : dtype::bf16;
}

class converter {
 public:
  WARPPACK_HOST_DEVICE converter(dtype wide, dtype half)
      : wide_{nullptr, 0, wide}, half_{nullptr, 0, half} {}

  WARPPACK_HOST_DEVICE u16 narrow(u64 stored) const {
    return static_cast<u16>(half_.bits_of(for_rounding(wide_.value_of(stored))));
  }

  WARPPACK_HOST_DEVICE u64 widen(u16 half) const { return wide_.bits_of(value_of(half)); }

  WARPPACK_HOST_DEVICE bool keeps(const format::bound_table& bound, u64 stored, u16 half) const {
    return wide_.may_change(stored, value_of(half), bound);
  }

 private:
  WARPPACK_HOST_DEVICE float value_of(u16 half) const {
    return half_.type == dtype::f16 ? f16_format::widen(half) : bf16_format::widen(half);
  }

  elements wide_;
  elements half_;
};

}  // namespace warppack::codecs::cast
