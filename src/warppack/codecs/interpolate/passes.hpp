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

/// The points that lie halfway, along one axis, between points that are known. Arrays are z, y, x.
struct pass {
  u32 counts[3];
  u32 strides[3];  ///< From a point to the next, in elements.
  u32 axis;
  u32 reach;  ///< From a point to its neighbours, in elements. The first point lies this far in.
  u32 known;  ///< How many of those there are along the axis.
  u32 level;
  u32 first_code;

  WARPPACK_HOST_DEVICE u32 points() const { return counts[0] * counts[1] * counts[2]; }

  WARPPACK_HOST_DEVICE u32 element(u32 z, u32 y, u32 x) const {
    return reach + z * strides[0] + y * strides[1] + x * strides[2];
  }

  /// `known_values` is the point's place among the values so far.
  template <class Real>
  WARPPACK_HOST_DEVICE Real predict(const Real* known_values, bool is_cubic, u32 z, u32 y,
                                    u32 x) const {
    const u32 index = axis == 0 ? z : axis == 1 ? y : x;
    const auto at = [&](i32 half_steps) {
      return known_values[half_steps * static_cast<i32>(reach)];
    };
    const bool has_left = is_cubic && index > 0;
    const bool has_right = is_cubic && index + 2 < known;
    if (index + 1 == known) {
      if (has_left && index > 1) return (15 * at(-1) - 10 * at(-3) + 3 * at(-5)) * Real{0.125};
      return has_left ? (3 * at(-1) - at(-3)) * Real{0.5} : at(-1);
    }
    if (has_left && has_right) return (9 * (at(-1) + at(1)) - (at(-3) + at(3))) * Real{0.0625};
    if (has_left) return (6 * at(-1) + 3 * at(1) - at(-3)) * Real{0.125};
    if (has_right) return (6 * at(1) + 3 * at(-1) - at(3)) * Real{0.125};
    return (at(-1) + at(1)) * Real{0.5};
  }
};

WARPPACK_HOST_DEVICE u32 levels_of(field::grid box) {
  return bit_length(greater(box.x, greater(box.y, box.z)) - 1);
}

/// Calls `visit(pass)` for all points but the first, coarsest level first.
template <class Visit>
WARPPACK_VISITOR void for_each_pass(field::grid box, Visit&& visit) {
  const u32 extents[] = {box.z, box.y, box.x};
  const u32 units[] = {box.x * box.y, box.x, 1};
  pass next{};
  next.first_code = 1;
  WARPPACK_NO_UNROLL
  for (next.level = levels_of(box); next.level-- > 0;) {
    WARPPACK_NO_UNROLL
    for (next.axis = 0; next.axis < 3; ++next.axis) {
      WARPPACK_UNROLL
      for (u32 i = 0; i < 3; ++i) {
        const u32 shift = i < next.axis ? next.level : next.level + 1;
        next.strides[i] = units[i] << shift;
        next.counts[i] = ((extents[i] - 1) >> shift) + 1;
        if (i != next.axis) continue;
        next.reach = units[i] << next.level;
        next.known = next.counts[i];
        next.counts[i] = ((extents[i] - 1) >> next.level) + 1 - next.known;
      }
      if (next.points() != 0) visit(next);
      next.first_code += next.points();
    }
  }
}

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

  WARPPACK_HOST_DEVICE bool holds(real value, real restored) const {
    return rules_.is_data(value) && quantize::magnitude(value - restored) < bound_;
  }

 private:
  quantize::fill_rules<real> rules_;
  real step_;
  real inverse_;
  real bound_;
};

/// One tile's work in either direction. A decoder has no `originals`.
template <class Word>
struct tile_work {
  using real = typename level_coder<Word>::real;

  const real* originals;
  Word* codes;
  real* restored;

  WARPPACK_HOST_DEVICE void code_point(const level_coder<Word>& coder, u32 element, u32 code,
                                       real predicted) const {
    const Word word =
        originals != nullptr ? coder.encode(originals[element], predicted) : codes[code];
    if (originals != nullptr) codes[code] = word;
    restored[element] = coder.decode(word, predicted);
  }
};

/// An encoder restores the values in its port of outliers, which it fills only afterwards.
template <class Word>
WARPPACK_HOST_DEVICE tile_work<Word> work_of(const step& work, bool encodes) {
  using real = typename tile_work<Word>::real;
  real* const values = field::words_at<real>(work.values.data);
  return {encodes ? values : nullptr, field::words_at<Word>(work.ports[0].data),
          encodes ? field::words_at<real>(work.ports[1].data) : values};
}

template <class Visit>
WARPPACK_VISITOR auto with_code(dtype type, Visit&& visit) {
  return type == dtype::f32 ? visit(u32{}) : visit(u64{});
}

}  // namespace warppack::codecs::interpolate
