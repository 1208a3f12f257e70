// The order in which a tile's points are coded, and the arithmetic of one point.
#pragma once

#include "warppack/codecs/field/grid.hpp"
#include "warppack/codecs/quantize/quantizer.hpp"
#include "warppack/codecs/step.hpp"

namespace warppack::codecs::interpolate {

struct parameters {
  bool is_cubic;
  u32 tighten;

  WARPPACK_HOST_DEVICE explicit parameters(const stage& self)
      : is_cubic(self.settings[0] == 0), tighten(self.settings[1]) {}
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
  WARPPACK_HOST_DEVICE stencil(const Real* values, u32 element, u32 reach, u32 index, u32 known,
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

/// What a code does to its point.
enum class outcome : u8 {
  holds,
  misses,
  changes_sign,  ///< Within the bound. It is a miss unless the tile has data of both signs.
};

/// The signs that data was seen to have. Zero has none.
struct sign_record {
  bool has_negative = false;
  bool has_positive = false;

  WARPPACK_HOST_DEVICE bool has_both() const { return has_negative && has_positive; }
};

/// Quantises the differences from predictions on one level.
template <class Word>
class level_coder {
  using round = quantize::rounder<Word>;

 public:
  using real = typename round::real;

  /// Errors on coarse levels spread to many predictions, so their steps are smaller.
  WARPPACK_HOST_DEVICE level_coder(const format::bound_table& table, parameters settings, u32 level)
      : rules_(table),
        step_(static_cast<real>(field::bits_as<double>(table.step))),
        bound_(static_cast<real>(table.resolved)) {
    for (u32 i = 0; i < lesser(level, 6U); ++i) {
      step_ *= static_cast<real>(16 - settings.tighten) * real{0.0625};
    }
    inverse_ = 1 / step_;
  }

  /// What cannot be coded takes the prediction, which disturbs its neighbours least.
  WARPPACK_HOST_DEVICE Word encode(real value, real predicted) const {
    const real steps = (value - predicted) * inverse_;
    const bool fits = rules_.is_data(value) && quantize::magnitude(steps) < round::reach;
    return fits ? round(steps).as_word() : 0;
  }

  WARPPACK_HOST_DEVICE real decode(Word code, real predicted) const {
    return predicted + round::to_real(code) * step_;
  }

  /// Also enters the value in `seen`.
  WARPPACK_HOST_DEVICE outcome judge(real value, real restored, sign_record& seen) const {
    const bool is_data = rules_.is_data(value);
    seen.has_negative |= quantize::all_of(is_data, value < 0);
    seen.has_positive |= quantize::all_of(is_data, value > 0);
    if (!quantize::all_of(is_data, rules_.is_data(restored),
                          quantize::magnitude(value - restored) < bound_)) {
      return outcome::misses;
    }
    if (quantize::magnitude(value) >= bound_ || restored == 0) return outcome::holds;
    if (value == 0) return outcome::misses;
    return (value < 0) == (restored < 0) ? outcome::holds : outcome::changes_sign;
  }

 private:
  quantize::fill_rules<real> rules_;
  real step_;
  real inverse_;
  real bound_;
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
  real* restored;  ///< Only for an encoder, and dense.
};

/// An encoder restores the values in its port of outliers, which it fills only afterwards.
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
