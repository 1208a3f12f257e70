// The float formats that can be quantised. `real` holds any of a format's values exactly, and
// `word` is its code.
#pragma once

#include "warppack/codecs/field/words.hpp"

namespace warppack::codecs::field {

template <class Real, class Bits>
struct native_format {
  using real = Real;
  using bits = Bits;
  using word = Bits;

  WARPPACK_HOST_DEVICE static real widen(bits value) { return bits_as<real>(value); }
  WARPPACK_HOST_DEVICE static bits narrow(real value) { return bits_as<bits>(value); }
};

template <class Word>
using format_of_word = native_format<std::conditional_t<sizeof(Word) == 4, float, double>, Word>;

/// `f16` or `bf16`.
struct half_format {
  using real = float;
  using bits = u16;
  using word = u32;

  bool is_brain;

  WARPPACK_HOST_DEVICE real widen(bits value) const {
    if (is_brain) return bits_as<float>(u32{value} << 16);
    const u32 moved = (value & 0x8000U) << 16 | (value & 0x7fffU) << 13;
    if ((value & 0x7c00) == 0x7c00) return bits_as<float>(moved | 0x7f800000U);
    return bits_as<float>(moved) * 0x1p112F;
  }

  /// Cuts off the bits that do not fit.
  WARPPACK_HOST_DEVICE bits narrow(real value) const {
    if (is_brain) return static_cast<bits>(bits_as<u32>(value) >> 16);
    const auto moved = bits_as<u32>(value * 0x1p-112F);
    return static_cast<bits>((moved >> 16 & 0x8000U) | lesser(moved >> 13 & 0x3ffffU, 0x7c00U));
  }
};

inline bool is_quantizable(dtype type) { return is_float(type) && size_of(type) > 1; }

WARPPACK_HOST_DEVICE constexpr u32 mantissa_bits(dtype type) {
  return type == dtype::f64 ? 52 : type == dtype::f32 ? 23 : type == dtype::f16 ? 10 : 7;
}

template <class Visit>
WARPPACK_VISITOR auto with_format(dtype type, Visit&& visit) {
  if (type == dtype::f32) return visit(format_of_word<u32>{});
  if (type == dtype::f64) return visit(format_of_word<u64>{});
  return visit(half_format{type == dtype::bf16});
}

}  // namespace warppack::codecs::field
