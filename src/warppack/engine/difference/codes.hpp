// How one element's change is written: as an Exp-Golomb code of the distance between its bits and
// its base's. A step of a given size is twice as many last places for each exponent lower, so the
// code's order follows the base's exponent.
#pragma once

#include "warppack/engine/difference/pieces.hpp"

namespace warppack::engine::difference {

/// An integer has no exponent, so all but its top bit count.
WARPPACK_HOST_DEVICE u32 mantissa_bits(dtype type) {
  switch (type) {
    case dtype::f8e5m2: return 2;
    case dtype::f8e4m3: return 3;
    case dtype::bf16: return 7;
    case dtype::f16: return 10;
    case dtype::f32: return 23;
    case dtype::f64: return 52;
    default: return 8 * size_of(type) - 1;
  }
}

template <class Word>
WARPPACK_HOST_DEVICE wide<Word> magnitude_of(Word value) {
  return value & (static_cast<Word>(~Word{0}) >> 1);
}

/// Numbers the steps -1, 1, -2, 2 and so on from 0. The value must differ from its base.
template <class Word>
WARPPACK_HOST_DEVICE wide<Word> distance_of(Word base, Word value) {
  const wide<Word> step = static_cast<Word>(value - base);
  return static_cast<Word>((step << 1 ^ -(step >> (geometry<Word>::bits - 1))) - 1);
}

WARPPACK_HOST_DEVICE u32 order_at(format::change_model model, u32 exponent, u32 element_bits) {
  const u32 by_scale = model.scale - lesser<u32>(exponent, model.scale);
  return lesser(greater<u32>(by_scale, model.fewest_bits), element_bits - 1);
}

template <class Word>
struct change_code {
  u32 length;  ///< Written in unary.
  u32 suffix_bits;
  wide<Word> suffix;
};

template <class Word>
class change_coder {
 public:
  WARPPACK_HOST_DEVICE change_coder(dtype type, format::change_model model)
      : mantissa_bits_(mantissa_bits(type)), model_(model) {}

  /// For `small_in`.
  WARPPACK_HOST_DEVICE wide<Word> small_limit() const {
    return wide<Word>{lesser<u32>(model_.threshold, 1U << (bits - 1 - mantissa_bits_))}
           << mantissa_bits_;
  }

  WARPPACK_HOST_DEVICE change_code<Word> encode(Word base, Word value) const {
    const wide<Word> distance = distance_of(base, value);
    const u32 order = order_for(base);
    const u32 length = bit_length((distance >> order) + 1) - 1;
    return {length, order + length, distance - first_distance(order, order + length)};
  }

  WARPPACK_HOST_DEVICE u32 suffix_bits(Word base, u32 length) const {
    return lesser(order_for(base) + length, bits);
  }

  WARPPACK_HOST_DEVICE Word decode(Word base, u32 suffix_bits, wide<Word> suffix) const {
    const wide<Word> folded =
        static_cast<Word>(first_distance(order_for(base), suffix_bits) + suffix + 1);
    return static_cast<Word>(base + (folded >> 1 ^ -(folded & 1)));
  }

 private:
  static constexpr u32 bits = geometry<Word>::bits;

  WARPPACK_HOST_DEVICE u32 order_for(Word base) const {
    return order_at(model_, static_cast<u32>(magnitude_of(base) >> mantissa_bits_), bits);
  }

  /// The least with a suffix of that size.
  WARPPACK_HOST_DEVICE static wide<Word> first_distance(u32 order, u32 suffix_bits) {
    constexpr wide<Word> one = 1;
    return (suffix_bits < 8 * sizeof one ? one << suffix_bits : 0) - (one << order);
  }

  u32 mantissa_bits_;
  format::change_model model_;
};

}  // namespace warppack::engine::difference
