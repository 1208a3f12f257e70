// From values to levels and back. Every operation here is one that IEEE 754 specifies, so both
// back ends get the same bits.
#pragma once

#include "warppack/codecs/field/bound.hpp"

namespace warppack::codecs::quantize {

using field::all_of;
using field::bits_as;
using field::fill_rules;
using field::format_of_word;
using field::magnitude;
using field::with_format;

/// Rounds to whole numbers by adding one so large that no fraction remains.
template <class Word>
struct rounder {
  using real = typename format_of_word<Word>::real;
  /// It works below this magnitude.
  static constexpr auto reach = static_cast<real>(sizeof(Word) == 4 ? 0x1p22 : 0x1p51);

  real shifted;

  WARPPACK_HOST_DEVICE explicit rounder(real value) : shifted(value + 3 * reach) {}
  WARPPACK_HOST_DEVICE real as_real() const { return shifted - 3 * reach; }
  WARPPACK_HOST_DEVICE Word as_word() const {
    return bits_as<Word>(shifted) - bits_as<Word>(3 * reach);
  }

  WARPPACK_HOST_DEVICE static real to_real(Word word) {
    return static_cast<real>(static_cast<std::make_signed_t<Word>>(word));
  }
};

template <class Word>
struct coded {
  Word code;
  bool holds;  ///< The value and what the code gives back are both data, and within the bound.
};

/// Evenly spaced levels, for absolute and relative bounds.
template <class Format>
class even_levels {
  using real = typename Format::real;
  using round = rounder<typename Format::word>;

 public:
  using bits = typename Format::bits;
  using word = typename Format::word;

  WARPPACK_HOST_DEVICE even_levels(const format::bound_table& table, Format format = {})
      : format_(format),
        rules_(table),
        step_(static_cast<real>(bits_as<double>(table.step))),
        inverse_(1 / step_),
        bound_(static_cast<real>(table.resolved)) {
    // Below this magnitude a value has a code, and cannot come back huge.
    rules_.huge = lesser(step_ * (round::reach - 4), rules_.huge - bound_);
  }

  /// Without them, `encode<false>` will do.
  WARPPACK_HOST_DEVICE bool has_small_fills() const {
    return lesser(magnitude(rules_.fills[0]), magnitude(rules_.fills[1])) - bound_ <= rules_.huge;
  }

  /// The test is strict, so that it holds for the exact difference and bound if it does for the
  /// rounded ones.
  template <bool HasSmallFills = true>
  WARPPACK_HOST_DEVICE coded<word> encode(bits stored) const {
    const real value = format_.widen(stored);
    const round level(value * inverse_);
    const real restored = format_.widen(format_.narrow(level.as_real() * step_));
    const bool avoids_fills =
        !HasSmallFills || all_of(rules_.is_unlisted(value), rules_.is_unlisted(restored));
    return {level.as_word(), all_of(magnitude(value) < rules_.huge,
                                    magnitude(value - restored) < bound_, avoids_fills)};
  }

  WARPPACK_HOST_DEVICE bits decode(word code) const {
    return format_.narrow(round::to_real(code) * step_);
  }

 private:
  Format format_;
  fill_rules<real> rules_;
  real step_;
  real inverse_;
  real bound_;
};

/// Even levels that give back the ends of the table's range exactly, and nothing between them
/// outside it.
template <class Format>
class ranged_levels {
  using real = typename Format::real;

 public:
  using bits = typename Format::bits;
  using word = typename Format::word;

  WARPPACK_HOST_DEVICE ranged_levels(const format::bound_table& table, Format format)
      : format_(format),
        levels_(table, format),
        lowest_(static_cast<real>(table.lowest)),
        highest_(static_cast<real>(table.highest)) {}

  WARPPACK_HOST_DEVICE coded<word> encode(bits stored) const {
    auto [code, holds] = levels_.encode(stored);
    const real value = format_.widen(stored);
    const real restored = format_.widen(levels_.decode(code));
    const bool moves_end = all_of(value != restored, !all_of(value != lowest_, value != highest_));
    const bool leaves = all_of(is_in_range(value), !is_in_range(restored));
    return {code, all_of(holds, !moves_end, !leaves)};
  }

 private:
  WARPPACK_HOST_DEVICE bool is_in_range(real value) const {
    return all_of(lowest_ <= value, value <= highest_);
  }

  Format format_;
  even_levels<Format> levels_;
  real lowest_;
  real highest_;
};

/// Levels that are evenly spaced in a value's bits, which are nearly its logarithm.
template <class Format>
class pointwise_levels {
 public:
  using bits = typename Format::bits;
  using word = typename Format::word;

  WARPPACK_HOST_DEVICE pointwise_levels(const format::bound_table& table, Format format)
      : format_(format),
        rules_(table),
        step_(static_cast<word>(table.step)),
        fraction_(table.resolved) {}

  WARPPACK_HOST_DEVICE coded<word> encode(bits stored) const {
    // A scatter takes the step from a frame, which may hold anything.
    const word level = ((stored & (sign - 1)) + step_ / 2) / greater<word>(step_, 1);
    const word code = (stored & sign) != 0 ? ~level : level;
    const double value = format_.widen(stored);
    const double restored = format_.widen(decode(code));
    return {code,
            rules_.is_data(format_.widen(stored)) && rules_.is_data(format_.widen(decode(code))) &&
                (value == restored || magnitude(value - restored) < fraction_ * magnitude(value))};
  }

  WARPPACK_HOST_DEVICE bits decode(word code) const {
    const bool is_negative = code >> (8 * sizeof code - 1) != 0;
    const word unsigned_bits = (is_negative ? ~code : code) * step_ & (sign - 1);
    return static_cast<bits>(is_negative ? unsigned_bits | sign : unsigned_bits);
  }

 private:
  static constexpr word sign = word{1} << (8 * sizeof(bits) - 1);

  Format format_;
  fill_rules<typename Format::real> rules_;
  word step_;
  double fraction_;
};

/// Calls `visit` with the levels that a frame's bound table stands for.
template <bool Encodes, class Format, class Visit>
WARPPACK_VISITOR auto with_levels(Format format, const format::bound_table& table, Visit&& visit) {
  if (table.is(bound_kind::pointwise)) return visit(pointwise_levels(table, format));
  if constexpr (Encodes) {
    if (table.keeps_range()) return visit(ranged_levels(table, format));
  }
  return visit(even_levels(table, format));
}

/// The same for a dtype, and a table at any alignment.
template <bool Encodes, class Visit>
WARPPACK_VISITOR auto with_levels(dtype type, const std::byte* table_bytes, Visit&& visit) {
  const auto table = load_le<format::bound_table>(table_bytes);
  return with_format(type, [&](auto format) { return with_levels<Encodes>(format, table, visit); });
}

}  // namespace warppack::codecs::quantize
