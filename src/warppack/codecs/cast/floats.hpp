// Conversions to and from short floats. All round to nearest, with ties to even, and give the same
// bits on both back ends, except in the payload of a NaN that is widened.
#pragma once

#include <cmath>

#include "warppack/codecs/field/words.hpp"

namespace warppack::codecs::cast {

using field::bits_as;

inline constexpr u32 sign_bit = 0x80000000U;
inline constexpr u32 infinity_bits = 0x7f800000U;
inline constexpr u32 nan_bits = 0x7fc00000U;

WARPPACK_HOST_DEVICE u32 magnitude_bits(float value) { return bits_as<u32>(value) & ~sign_bit; }

/// The magnitudes of a float with denormals and no limit to its exponent.
template <u32 MantissaBits, u32 Bias>
struct short_magnitude {
  static constexpr u32 dropped_bits = 23 - MantissaBits;
  static constexpr u32 least_normal = (128 - Bias) << 23;

  /// Adding a power of two whose last place is the short float's has the hardware round.
  WARPPACK_HOST_DEVICE static u32 encode(float magnitude) {
    const u32 binade = greater(bits_as<u32>(magnitude) & infinity_bits, u32{least_normal});
    const u32 large = binade + (dropped_bits << 23);
    const u32 steps = bits_as<u32>(magnitude + bits_as<float>(large)) - large;
    return steps + ((binade - least_normal) >> dropped_bits);
  }

  /// A denormal, read as if it had a leading one, is halfway from its value to the least normal.
  WARPPACK_HOST_DEVICE static float decode(u32 code) {
    const auto as_normal = bits_as<float>((code << dropped_bits) + ((127 - Bias) << 23));
    return lesser(as_normal, as_normal + as_normal - bits_as<float>(u32{least_normal}));
  }
};

struct f16_format {
  using magnitudes = short_magnitude<10, 15>;

  WARPPACK_HOST_DEVICE static u16 narrow(float value) {
#ifdef __CUDA_ARCH__
    u16 half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
#else
    const u32 magnitude = magnitude_bits(value);
    const u32 code = magnitudes::encode(bits_as<float>(lesser(magnitude, bits_as<u32>(0x1p16F))));
    const u32 sign = (bits_as<u32>(value) & sign_bit) >> 16;
    return static_cast<u16>(magnitude > infinity_bits ? 0x7fff : code | sign);
#endif
  }

  WARPPACK_HOST_DEVICE static float widen(u16 half) {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
#else
    const u32 code = half & 0x7fffU;
    const u32 special = code >= 0x7c00 ? infinity_bits : 0;
    return bits_as<float>(bits_as<u32>(magnitudes::decode(code)) | special |
                          (half & 0x8000U) << 16);
#endif
  }
};

struct bf16_format {
  WARPPACK_HOST_DEVICE static u16 narrow(float value) {
#if __CUDA_ARCH__ >= 800
    u16 half;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
#else
    const auto bits = bits_as<u32>(value);
    const u32 rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    return static_cast<u16>(magnitude_bits(value) > infinity_bits ? 0x7fff : rounded);
#endif
  }

  WARPPACK_HOST_DEVICE static float widen(u16 half) { return bits_as<float>(u32{half} << 16); }
};

/// A float from which any short float rounds as it would from `value` itself: of the two nearest,
/// the odd one, which is never a tie.
WARPPACK_HOST_DEVICE float for_rounding(double value) {
  const auto nearest = static_cast<float>(value);
  const auto bits = bits_as<u32>(nearest);
  if (nearest == value || magnitude_bits(nearest) >= infinity_bits) return nearest;
  return bits_as<float>((bits - (std::fabs(double{nearest}) > std::fabs(value) ? 1 : 0)) | 1);
}

WARPPACK_HOST_DEVICE float for_rounding(float value) { return value; }

}  // namespace warppack::codecs::cast
