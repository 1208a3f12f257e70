// The order in which a tile's points are coded, and the arithmetic of one point.
#pragma once

#include "warppack/codecs/field/grid.hpp"
#include "warppack/codecs/quantize/quantizer.hpp"
#include "warppack/codecs/step.hpp"

namespace warppack::codecs::interpolate {

struct parameters {
  bool is_cubic;
  u32 tighten;
  bool clamps;

  WARPPACK_HOST_DEVICE explicit parameters(const stage& self)
      : is_cubic(self.settings[0] == 0), tighten(self.settings[1]), clamps(self.settings[2] != 0) {}
};

/// A point of a pass, counted in its points along z, y and x.
struct position {
  u32 z;
  u32 y;
  u32 x;
};

/// Where a pass's points lie in some memory.
struct lattice {
  field::strides strides;
  u32 reach;  ///< From a point to its neighbours. The first point lies this far in.

  WARPPACK_HOST_DEVICE u32 element(position at) const {
    return reach + at.z * strides.of[0] + at.y * strides.of[1] + at.x * strides.of[2];
  }
};

/// The points that lie halfway, along one axis, between points that are known. Arrays are z, y, x.
struct pass {
  u32 counts[3];
  u32 axis;
  u32 known;  ///< How many of those there are along the axis.
  u32 level;
  u32 first_code;

  WARPPACK_HOST_DEVICE u32 points() const { return counts[0] * counts[1] * counts[2]; }

  WARPPACK_HOST_DEVICE lattice in(field::strides units) const {
    lattice placed{};
    WARPPACK_UNROLL
    for (u32 i = 0; i < 3; ++i) {
      placed.strides.of[i] = units.of[i] << (i < axis ? level : level + 1);
      if (i == axis) placed.reach = units.of[i] << level;
    }
    return placed;
  }

  WARPPACK_HOST_DEVICE u32 along_axis(position at) const {
    return axis == 0 ? at.z : axis == 1 ? at.y : at.x;
  }
};

/// A point's neighbours, named as in spec.md. Loading them apart from predicting lets a thread wait
/// for those of several points at once.
template <class Real>
class stencil {
 public:
  stencil() = default;

  /// The point is number `index` along the axis.
  template <class Values>
  WARPPACK_HOST_DEVICE stencil(Values values, u32 element, u32 reach, u32 index, u32 known,
                               bool is_cubic)
      : before_(is_cubic ? index : 0),
        after_(lesser(known - 1 - index, is_cubic ? 2U : 1U)),
        a_(before_ > 0 ? values[element - 3 * reach] : 0),
        b_(values[element - reach]),
        c_(after_ > 0 ? values[element + reach] : 0),
        d_or_e_(after_ > 1 || (after_ == 0 && before_ > 1)
                    ? values[after_ == 0 ? element - 5 * reach : element + 3 * reach]
                    : 0) {}

  WARPPACK_HOST_DEVICE Real predict() const {
    if (before_ > 0 && after_ > 1) return (9 * (b_ + c_) - (a_ + d_or_e_)) * Real{0.0625};
    if (after_ > 1) return (6 * c_ + 3 * b_ - d_or_e_) * Real{0.125};
    if (after_ > 0) {
      return before_ > 0 ? (6 * b_ + 3 * c_ - a_) * Real{0.125} : (b_ + c_) * Real{0.5};
    }
    if (before_ > 1) return (15 * b_ - 10 * a_ + 3 * d_or_e_) * Real{0.125};
    return before_ > 0 ? (3 * b_ - a_) * Real{0.5} : b_;
  }

 private:
  u32 before_;  ///< How many usable neighbours lie before b, and after the point.
  u32 after_;
  Real a_;
  Real b_;
  Real c_;
  Real d_or_e_;
};

WARPPACK_HOST_DEVICE u32 levels_of(field::grid box) {
  return bit_length(greater(box.x, greater(box.y, box.z)) - 1);
}

/// Calls `visit(pass)` for all points but the first, coarsest level first.
template <class Visit>
WARPPACK_VISITOR void for_each_pass(field::grid box, Visit&& visit) {
  const u32 extents[] = {box.z, box.y, box.x};
  pass next{};
  next.first_code = 1;
  WARPPACK_NO_UNROLL
  for (next.level = levels_of(box); next.level-- > 0;) {
    WARPPACK_NO_UNROLL
    for (next.axis = 0; next.axis < 3; ++next.axis) {
      WARPPACK_UNROLL
      for (u32 i = 0; i < 3; ++i) {
        const u32 shift = i < next.axis ? next.level : next.level + 1;
        next.counts[i] = ((extents[i] - 1) >> shift) + 1;
        if (i != next.axis) continue;
        next.known = next.counts[i];
        next.counts[i] = ((extents[i] - 1) >> next.level) + 1 - next.known;
      }
      if (next.points() != 0) visit(next);
      next.first_code += next.points();
    }
  }
}

/// The signs that a tile's data has. Zero has none.
using sign_set = u32;
inline constexpr sign_set has_positive = 1;
inline constexpr sign_set has_negative = 2;
inline constexpr sign_set has_both = has_positive | has_negative;

template <class Real>
WARPPACK_HOST_DEVICE sign_set sign_of(Real value, const field::fill_rules<Real>& rules) {
  if (!rules.is_data(value)) return 0;
  return (value > 0 ? has_positive : 0) | (value < 0 ? has_negative : 0);
}

/// The first point's code also tells a decoder that clamps the tile's signs.
template <class Word>
struct first_code {
  Word code;
  sign_set signs;

  WARPPACK_HOST_DEVICE static first_code read(Word stored, parameters settings) {
    if (!settings.clamps) return {stored, has_both};
    return {static_cast<Word>(static_cast<std::make_signed_t<Word>>(stored) >> 2),
            static_cast<sign_set>(stored & has_both)};
  }

  WARPPACK_HOST_DEVICE Word stored(parameters settings) const {
    return settings.clamps ? code << 2 | signs : code;
  }
};

/// Quantises the differences from predictions on one level.
template <class Word>
class level_coder {
  using round = quantize::rounder<Word>;

 public:
  using real = typename round::real;

  /// Errors on coarse levels spread to many predictions, so their steps are smaller.
  WARPPACK_HOST_DEVICE level_coder(const format::bound_table& table, parameters settings,
                                   sign_set signs, u32 level)
      : rules_(table),
        step_(static_cast<real>(field::bits_as<double>(table.step))),
        bound_(static_cast<real>(table.resolved)),
        sign_(signs == has_both       ? 0
              : signs == has_negative ? -1
                                      : 1),
        clamped_sign_(settings.clamps ? sign_ : 0) {
    for (u32 i = 0; i < lesser(level, 6U); ++i) {
      step_ *= static_cast<real>(16 - settings.tighten) * real{0.0625};
    }
    inverse_ = 1 / step_;
  }

  /// What cannot be coded takes the prediction, which disturbs its neighbours least.
  WARPPACK_HOST_DEVICE Word encode(real value, real predicted) const {
    const real steps = (value - predicted) * inverse_;
    const bool fits = rules_.is_data(value) && field::magnitude(steps) < round::reach;
    const Word code = fits ? round(steps).as_word() : 0;
    if (value != 0 || !(decode(code, predicted) * clamped_sign_ > 0)) return code;
    // The next level lies beyond zero, so the clamp restores a zero with no exception.
    return clamped_sign_ > 0 ? code - 1 : code + 1;
  }

  WARPPACK_HOST_DEVICE real decode(Word code, real predicted) const {
    const real restored = predicted + round::to_real(code) * step_;
    return restored * clamped_sign_ < 0 ? 0 : restored;
  }

  WARPPACK_HOST_DEVICE bool holds(real value, real restored) const {
    const bool moves_zero = field::all_of(value == 0, restored != 0);
    return field::all_of(rules_.is_data(value), rules_.is_data(restored), !moves_zero,
                         restored * sign_ >= 0, field::magnitude(value - restored) < bound_);
  }

 private:
  field::fill_rules<real> rules_;
  real step_;
  real inverse_;
  real bound_;
  real sign_;  ///< 1 or -1 if the tile's data has only that sign, and else 0.
  real clamped_sign_;
};

/// One tile's work. `values` is what an encoder reads and a decoder writes.
template <class Word>
struct tile_work {
  using real = typename level_coder<Word>::real;

  field::grid box;
  parameters settings;
  const std::byte* table;
  real* values;
  field::strides value_strides;
  Word* codes;
  real* restored;  ///< Only for an encoder.
};

/// A CPU encoder restores the values in its port of outliers, which it fills only afterwards.
template <class Word>
WARPPACK_HOST_DEVICE tile_work<Word> work_of(const step& work) {
  using real = typename tile_work<Word>::real;
  const field::grid box = field::grid::of(*work.box, work.box->elements, 3);
  return {box,
          parameters(*work.stage),
          work.table,
          field::words_at<real>(work.values.data),
          box.dense(),
          field::words_at<Word>(work.ports[0].data),
          field::words_at<real>(work.ports[1].data)};
}

template <class Visit>
WARPPACK_VISITOR auto with_code(dtype type, Visit&& visit) {
  return type == dtype::f32 ? visit(u32{}) : visit(u64{});
}

}  // namespace warppack::codecs::interpolate
