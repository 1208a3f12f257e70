// Block floating point: 32 values share a power-of-two scale. Elements are coded four at a time,
// the first in the lowest bits.
#pragma once

#include "warppack/codecs/cast/floats.hpp"

namespace warppack::codecs::mx {

using cast::bits_as;

inline constexpr u32 block_elements = 32;
/// The scale of a block that holds a NaN or an infinity. All of it decodes as NaN.
inline constexpr u32 non_finite_scale = 255;

/// Added to a small number, it leaves the nearest whole one in the lowest bits.
inline constexpr float shifter = 0x1p23F;

/// For a power of two, with which fusing the two changes nothing.
WARPPACK_HOST_DEVICE float scale_and_add(float value, float power, float term) {
#ifdef __CUDA_ARCH__
  return __fmaf_rn(value, power, term);
#else
  return value * power + term;
#endif
}

template <class T>
struct alignas(lesser<std::size_t>(4 * sizeof(T), 16)) quad {
  T at[4];
};

/// A sign, an exponent and a mantissa, with no infinity.
template <class Packed, u32 MantissaBits, u32 Bias>
struct float_elements {
  using packed = Packed;
  using magnitudes = cast::short_magnitude<MantissaBits, Bias>;
  static constexpr u32 bits = 2 * sizeof(Packed);
  static constexpr u32 sign = 1U << (bits - 1);
  static constexpr u32 fraction_bits = 0;
  static constexpr u32 mantissa_bits = MantissaBits;

  WARPPACK_HOST_DEVICE static packed pack(const quad<float>& values) {
    u32 codes = 0;
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) {
      const u32 own_sign = bits_as<u32>(values.at[i]) >> (32 - bits) & sign;
      codes += (magnitudes::encode(std::fabs(values.at[i])) + own_sign) << bits * i;
    }
    return static_cast<packed>(codes);
  }

  WARPPACK_HOST_DEVICE static quad<float> unpack(packed codes) {
    quad<float> values;
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) {
      const u32 code = u32{codes} >> bits * i;
      const float magnitude = magnitudes::decode(code & (sign - 1));
      values.at[i] = bits_as<float>(bits_as<u32>(magnitude) | (code & sign) << (32 - bits));
    }
    return values;
  }
};

#if __CUDA_ARCH__ >= 800
/// Four f16 numbers, the first in the lowest bits.
WARPPACK_HOST_DEVICE quad<float> widen_halves(u32 low, u32 high) {
  const auto widen = [](u32 half) { return cast::f16_format::widen(static_cast<u16>(half)); };
  return {widen(low), widen(low >> 16), widen(high), widen(high >> 16)};
}
#endif

struct e4m3 : float_elements<u32, 3, 7> {
  static constexpr u32 largest = 0x43e00000;  ///< 448

  WARPPACK_HOST_DEVICE static packed pack(const quad<float>& values) {
#if __CUDA_ARCH__ >= 890
    u32 codes;
    asm("{ .reg .b16 low, high; cvt.rn.satfinite.e4m3x2.f32 low, %2, %1;"
        "  cvt.rn.satfinite.e4m3x2.f32 high, %4, %3; mov.b32 %0, {low, high}; }"
        : "=r"(codes)
        : "f"(values.at[0]), "f"(values.at[1]), "f"(values.at[2]), "f"(values.at[3]));
    return codes;
#else
    return float_elements::pack(values);
#endif
  }

  WARPPACK_HOST_DEVICE static quad<float> unpack(packed codes) {
#if __CUDA_ARCH__ >= 890
    u32 low, high;
    asm("{ .reg .b16 low, high; mov.b32 {low, high}, %2; cvt.rn.f16x2.e4m3x2 %0, low;"
        "  cvt.rn.f16x2.e4m3x2 %1, high; }"
        : "=r"(low), "=r"(high)
        : "r"(codes));
    return widen_halves(low, high);
#else
    quad<float> values = float_elements::unpack(codes);
    WARPPACK_UNROLL
    for (float& value : values.at) {
      if (cast::magnitude_bits(value) > largest) value = bits_as<float>(cast::nan_bits);
    }
    return values;
#endif
  }
};

struct e2m1 : float_elements<u16, 1, 1> {
  static constexpr u32 largest = 0x40c00000;  ///< 6

  /// A magnitude's code is the least of three straight lines, each rounded by the shifter, whose
  /// own bits end up above the codes.
  WARPPACK_HOST_DEVICE static packed pack(const quad<float>& values) {
    u32 codes = 0;
    WARPPACK_UNROLL
    for (u32 i = 4; i-- > 0;) {
      const float magnitude = std::fabs(values.at[i]);
      const u32 code = lesser(lesser(bits_as<u32>(scale_and_add(magnitude, 2, shifter)),
                                     bits_as<u32>(magnitude + (shifter + 2))),
                              bits_as<u32>(scale_and_add(magnitude, 0.5F, shifter + 4)));
      codes = (codes << 1 | bits_as<u32>(values.at[i]) >> 31) * 8 + code;
    }
    return static_cast<packed>(codes);
  }

#if __CUDA_ARCH__ >= 800
  /// As f16 numbers these have only a high byte, so one permutation looks up four.
  WARPPACK_HOST_DEVICE static quad<float> unpack(packed codes) {
    const u32 magnitudes = __byte_perm(0x3e3c3800, 0x46444240, codes & 0x7777U);
    const u32 signs = __byte_perm(u32{codes} << 4, codes, 0x5140) & 0x80808080U;
    return widen_halves(__byte_perm(magnitudes | signs, 0, 0x1404),
                        __byte_perm(magnitudes | signs, 0, 0x3424));
  }
#endif
};

/// Two's complement, in 64ths.
struct int8 {
  using packed = u32;
  static constexpr u32 largest = 0x3ffe0000;  ///< 127/64
  static constexpr u32 fraction_bits = 6;
  static constexpr u32 mantissa_bits = 6;

  WARPPACK_HOST_DEVICE static packed pack(const quad<float>& values) {
    // Each sum is the shifter's bits plus a signed byte, which the offset keeps from borrowing.
    u32 codes = 0;
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) {
      codes += (bits_as<u32>(values.at[i] + (shifter + 128)) - bits_as<u32>(float{shifter}))
               << 8 * i;
    }
    return codes ^ 0x80808080U;
  }

  WARPPACK_HOST_DEVICE static quad<float> unpack(packed codes) {
    const u32 offset = codes ^ 0x80808080U;
    quad<float> values;
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) {
#ifdef __CUDA_ARCH__
      const u32 shifted = __byte_perm(offset, bits_as<u32>(float{shifter}), 0x7650 + i);
#else
      const u32 shifted = (offset >> 8 * i & 0xff) | bits_as<u32>(shifter);
#endif
      values.at[i] = bits_as<float>(shifted) - (shifter + 128);
    }
    return values;
  }
};

/// The greatest magnitude, as bits. A NaN exceeds all.
WARPPACK_HOST_DEVICE u32 peak_of(const quad<float>& values) {
#if __CUDA_ARCH__ >= 800
  float peak = std::fabs(values.at[0]);
  WARPPACK_UNROLL
  for (u32 i = 1; i < 4; ++i) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(peak) : "f"(std::fabs(values.at[i])));
  }
  return bits_as<u32>(peak);
#else
  u32 peak = 0;
  for (const float value : values.at) peak = greater(peak, cast::magnitude_bits(value));
  return peak;
#endif
}

template <class Element>
struct scaled {
  typename Element::packed codes;
  u32 scale;
};

/// The least scale at which the greatest magnitude, `peak`, does not clip.
template <class Element>
WARPPACK_HOST_DEVICE u32 scale_for(u32 peak) {
  constexpr u32 least = (1 + Element::fraction_bits) << 23;
  constexpr u32 lead = Element::largest - (127U << 23);
  return (greater(peak, least + lead) - lead + 0x7fffff) >> 23;
}

/// Codes `Count` quads of a block whose greatest magnitude is `peak`. It changes `values`.
template <u32 Count, class Element>
WARPPACK_HOST_DEVICE void encode(quad<float>* values, u32 peak, scaled<Element>* coded) {
  // The last value that does not round up to 2^128.
  constexpr u32 ceiling = cast::infinity_bits - (1U << (23 - Element::mantissa_bits));
  const bool is_finite = peak < cast::infinity_bits;
  if (peak > ceiling) {
    peak = ceiling;
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4 * Count; ++i) {
      float& value = values[i / 4].at[i % 4];
      const float clipped = lesser(std::fabs(value), bits_as<float>(ceiling));
      value = is_finite ? std::copysign(clipped, value) : 0;
    }
  }
  const u32 scale = scale_for<Element>(peak);
  const auto inverse = bits_as<float>((254 + Element::fraction_bits - scale) << 23);
  WARPPACK_UNROLL
  for (u32 q = 0; q < Count; ++q) {
    WARPPACK_UNROLL
    for (float& value : values[q].at) value *= inverse;
    coded[q] = {Element::pack(values[q]), is_finite ? scale : non_finite_scale};
  }
}

template <class Element>
WARPPACK_HOST_DEVICE quad<float> decode(scaled<Element> coded) {
  constexpr u32 shift = Element::fraction_bits;
  const auto factor =
      bits_as<float>(coded.scale == non_finite_scale ? cast::nan_bits
                                                     : (greater(coded.scale, shift) - shift) << 23);
  quad<float> values = Element::unpack(coded.codes);
  WARPPACK_UNROLL
  for (float& value : values.at) value *= factor;
  return values;
}

}  // namespace warppack::codecs::mx
