// A tile's floats as `cast` and `mx` see them, whatever their dtype, and the frame's bound.
#pragma once

#include "warppack/codecs/cast/floats.hpp"
#include "warppack/codecs/field/bound.hpp"
#include "warppack/codecs/step.hpp"

namespace warppack::codecs::cast {

struct elements {
  std::byte* data;
  u32 count;
  dtype type;

  WARPPACK_HOST_DEVICE static elements of(const step& work) {
    const dtype type = work.stage->input.type;
    return {work.values.data, work.values.size / size_of(type), type};
  }

  WARPPACK_HOST_DEVICE u64 bits(u32 i) const {
    if (type == dtype::f64) return field::words_at<u64>(data)[i];
    return type == dtype::f32 ? field::words_at<u32>(data)[i] : field::words_at<u16>(data)[i];
  }

  WARPPACK_HOST_DEVICE double value_of(u64 stored) const {
    if (type == dtype::f64) return bits_as<double>(stored);
    if (type == dtype::f32) return bits_as<float>(static_cast<u32>(stored));
    const auto half = static_cast<u16>(stored);
    return type == dtype::f16 ? f16_format::widen(half) : bf16_format::widen(half);
  }

  /// Every NaN becomes the dtype's usual one.
  WARPPACK_HOST_DEVICE u64 bits_of(float value) const {
    const bool is_nan = magnitude_bits(value) > infinity_bits;
    if (type == dtype::f64) return is_nan ? u64{0x7ff8} << 48 : bits_as<u64>(double{value});
    if (type == dtype::f32) return is_nan ? nan_bits : bits_as<u32>(value);
    if (type == dtype::f16) return is_nan ? 0x7e00 : f16_format::narrow(value);
    return is_nan ? nan_bits >> 16 : bf16_format::narrow(value);
  }

  /// Zero past the end.
  WARPPACK_HOST_DEVICE float get(u32 i) const {
    return i < count ? for_rounding(value_of(bits(i))) : 0;
  }

  /// Does nothing past the end.
  WARPPACK_HOST_DEVICE void set(u32 i, float value) const {
    if (i < count) set_bits(i, bits_of(value));
  }

  WARPPACK_HOST_DEVICE void set_bits(u32 i, u64 stored) const {
    if (type == dtype::f64) {
      field::words_at<u64>(data)[i] = stored;
    } else if (type == dtype::f32) {
      field::words_at<u32>(data)[i] = static_cast<u32>(stored);
    } else {
      field::words_at<u16>(data)[i] = static_cast<u16>(stored);
    }
  }

  /// Whether element `i` may come back as `restored`. The test is strict, as `quantize`'s is.
  WARPPACK_HOST_DEVICE bool may_become(u32 i, float restored,
                                       const format::bound_table& bound) const {
    return i >= count || may_change(bits(i), restored, bound);
  }

  WARPPACK_HOST_DEVICE bool may_change(u64 stored, float restored,
                                       const format::bound_table& bound) const {
    if (stored == bits_of(restored)) return true;
    const double before = value_of(stored);
    const double after = value_of(bits_of(restored));
    const double unit = bound.is(bound_kind::pointwise) ? std::fabs(before) : 1;
    const field::fill_rules<double> rules(bound);
    return rules.is_data(before) && rules.is_data(after) &&
           std::fabs(before - after) < bound.resolved * unit;
  }
};

}  // namespace warppack::codecs::cast
