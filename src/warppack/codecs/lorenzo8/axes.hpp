// Arithmetic on the bytes of a word, and how encoders choose the axes to predict along.
#pragma once

#include "warppack/codecs/field/grid.hpp"
#include "warppack/codecs/field/words.hpp"
#include "warppack/codecs/statistics/samples.hpp"
#include "warppack/codecs/step.hpp"

namespace warppack::codecs::lorenzo8 {

inline constexpr u32 section_bytes = 4;

inline constexpr u32 along_x = 1;
inline constexpr u32 along_y = 2;
inline constexpr u32 along_z = 4;
inline constexpr u32 combinations = 8;

WARPPACK_HOST_DEVICE field::grid grid_of(const step& work) {
  return field::grid::of(*work.box, work.values.size, 3);
}

/// No carry passes from one byte to the next. With none at all, both operations are XOR.
class byte_arithmetic {
 public:
  WARPPACK_HOST_DEVICE explicit byte_arithmetic(const stage& self)
      : carrying_(self.settings[0] == 0 ? 0x7f7f7f7f : 0) {}

  WARPPACK_HOST_DEVICE u32 add(u32 a, u32 b) const {
    return ((a & carrying_) + (b & carrying_)) ^ ((a ^ b) & ~carrying_);
  }

  WARPPACK_HOST_DEVICE u32 subtract(u32 a, u32 b) const {
    return ((a | ~carrying_) - (b & carrying_)) ^ ((a ^ ~b) & ~carrying_);
  }

  /// The bytes 3 1 4 1 give 3 4 8 9.
  WARPPACK_HOST_DEVICE u32 running_sum(u32 four) const {
    four = add(four, four << 8);
    return add(four, four << 16);
  }

 private:
  u32 carrying_;
};

/// The first samples suffice unless the best residuals take under a bit each. A mask's are nearly
/// all zero, whatever the axes.
inline constexpr u32 first_samples = 256;
inline constexpr u32 most_samples = 4096;

/// The length of the residuals at some samples, for each combination of axes. Two share a word.
struct axes_costs {
  static_assert(most_samples * 8 < 1 << 16);
  u32 pairs[combinations / 2] = {};

  WARPPACK_HOST_DEVICE void add_sample(const u8* values, field::grid box, byte_arithmetic bytes,
                                       u32 sample) {
    const u32 i = sample_position(sample, box.count());
    const u32 row = i / box.x;
    const u32 slice = box.x * box.y;
    // A word has the residuals without and with x, and then the same with y.
    const auto in_row = [&](u32 at) {
      return bytes.subtract(values[at] * 0x101U, at == 0 ? 0 : values[at - 1] * 0x100U);
    };
    const auto in_slice = [&](u32 at) {
      return bytes.subtract(in_row(at) * 0x10001U, row % box.y == 0 ? 0 : in_row(at - box.x) << 16);
    };
    const u32 own = in_slice(i);
    const u32 residuals[] = {own, i < slice ? own : bytes.subtract(own, in_slice(i - slice))};
    if ((residuals[0] | residuals[1]) == 0) return;
    WARPPACK_UNROLL
    for (u32 axes = 0; axes < combinations; ++axes) {
      const auto residual = static_cast<u8>(residuals[axes / 4] >> 8 * (axes % 4));
      pairs[axes / 2] += bit_length(field::fold_sign(residual)) << 16 * (axes % 2);
    }
  }

  struct ranked {
    u32 cost;
    u32 axes;

    WARPPACK_HOST_DEVICE bool is_clear() const { return cost >= first_samples; }
  };

  /// Of equal costs, the lowest axes.
  WARPPACK_HOST_DEVICE ranked cheapest() const {
    u32 best = ~0U;
    WARPPACK_UNROLL
    for (u32 axes = 0; axes < combinations; ++axes)
      best = lesser(best, (pairs[axes / 2] >> 16 * (axes % 2) & 0xffff) * combinations + axes);
    return {best / combinations, best % combinations};
  }
};

}  // namespace warppack::codecs::lorenzo8
