// Choosing a frame's model from a sample. It is all integers, so both engines choose alike.
#pragma once

#include "warppack/engine/difference/codes.hpp"
#include "warppack/engine/difference/tile.hpp"

namespace warppack::engine::difference {

/// Whole pieces, evenly spread. Each lies elsewhere in its stretch, or all could be of one column.
struct sample {
  static constexpr u32 most_pieces = 4096;

  u32 pieces;
  u64 stretch;

  WARPPACK_HOST_DEVICE explicit sample(u64 bytes)
      : pieces(static_cast<u32>(lesser<u64>(bytes / piece_bytes, most_pieces))),
        stretch(greater<u64>(bytes / piece_bytes / most_pieces, 1)) {}

  WARPPACK_HOST_DEVICE u64 offset_of(u32 number) const {
    const u32 within = multiply_high(number * 0x9e3779b1, static_cast<u32>(stretch));
    return (number * stretch + within) * piece_bytes;
  }
};

/// A sample's counts by the base's *level*: its exponent, or for `f64` that of the nearest `f32`.
struct survey {
  static constexpr u32 levels = 256;

  u32 elements[levels];  ///< But for zeros that stay zero.
  u32 changes[levels];
  u32 distance_bits[levels];

  template <class Word>
  static constexpr u32 first_exponent = sizeof(Word) == 8 ? 1023 - 127 : 0;

  /// `add(counter, amount)` adds.
  template <class Word, class Add>
  WARPPACK_HOST_DEVICE void count(u32 mantissa_bits, Word base, Word value, const Add& add) {
    const auto exponent = static_cast<u32>(magnitude_of(base) >> mantissa_bits);
    const u32 level = lesser(exponent - lesser(exponent, first_exponent<Word>), levels - 1);
    if (magnitude_of(base) != 0 || base != value) add(elements[level], 1);
    if (base == value) return;
    add(changes[level], 1);
    add(distance_bits[level], bit_length(distance_of(base, value)));
  }
};

/// Prices the candidates for a model, each by itself, so that threads can share them out. A *bid*
/// is a cost above a candidate's number, and the least one wins.
template <class Word>
struct model_pricer {
  static constexpr u32 thresholds = survey::levels + 1;
  /// First those with one order for all exponents, and then one for each scale.
  static constexpr u32 flat_codes = 64;
  static constexpr u32 codes = flat_codes + survey::levels + 64;

  const survey& counted;
  u32 sampled_elements;
  u32 first_level;  ///< The counts of all others are zero.
  u32 end_level;

  WARPPACK_HOST_DEVICE u32 bid_for_threshold(u32 candidate) const {
    u32 marks = 0;
    u32 listed = 0;
    for (u32 level = first_level; level < end_level; ++level) {
      marks += level < candidate ? counted.elements[level] : 0;
      listed += level < candidate ? 0 : counted.changes[level];
    }
    return (marks + list_bits(sampled_elements, listed)) << candidate_bits | candidate;
  }

  /// A code takes its order and one bit, and two more for each bit that the distance has beyond.
  WARPPACK_HOST_DEVICE u32 bid_for_code(u32 candidate) const {
    u32 bits = 0;
    for (u32 level = first_level; level < end_level; ++level) {
      const u32 changes = counted.changes[level];
      const u32 order = order_at(code_of(candidate), level + first_exponent, geometry<Word>::bits);
      const u32 covered = changes * (2 * order + 1);
      bits += changes * (order + 1) + greater(2 * counted.distance_bits[level], covered) - covered;
    }
    return bits << candidate_bits | candidate;
  }

  WARPPACK_HOST_DEVICE static format::change_model model_of(u32 threshold_bid, u32 code_bid) {
    constexpr u32 mask = (1 << candidate_bits) - 1;
    const u32 level = threshold_bid & mask;
    format::change_model model = code_of(code_bid & mask);
    model.threshold = static_cast<u16>(level == 0 ? 0 : level + first_exponent);
    return model;
  }

 private:
  static constexpr u32 candidate_bits = 9;
  static constexpr u32 first_exponent = survey::first_exponent<Word>;

  WARPPACK_HOST_DEVICE static format::change_model code_of(u32 candidate) {
    if (candidate < flat_codes) return {0, 0, static_cast<u16>(candidate)};
    return {0, static_cast<u16>(candidate - flat_codes + first_exponent), 1};
  }
};

}  // namespace warppack::engine::difference
