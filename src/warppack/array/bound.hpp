// Finding what a bound comes to, and checking values against it. All of this is in host memory.
#pragma once

#include "warppack/array/buffers.hpp"

namespace warppack {

/// What a relative bound would refer to. Only the fills of `bound` matter.
value_range find_range(dtype type, array_input input, const error_bound& bound, u32 threads = 0);

/// The greatest error that `bound` allows on values of `range`; for a pointwise one, its amount.
double resolve(const error_bound& bound, value_range range);

struct recorded_bound {
  bound_kind kind = bound_kind::none;
  double amount = 0;
  double resolved = 0;
  value_range range = {};  ///< Empty unless the bound is relative, or keeps its range.
  std::vector<double> fills = {};
  double huge = error_bound{}.huge;
};

/// Needs only the frame's header and shared tables, and throws if they are damaged.
recorded_bound read_bound(std::span<const std::byte> frame);

/// How restored values differ from their originals, in double precision.
struct distortion {
  double max_error = 0;
  double max_pointwise_error = 0;  ///< As a fraction of the original.
  double squared_error = 0;        ///< The sum.
  u64 compared = 0;                ///< The originals that are neither NaN, infinite nor fills.
  u64 changed_specials = 0;        ///< Those that are, and did not come back bit for bit.
  u64 outside = 0;                 ///< All that break the bound, changed specials too.
  value_range range;

  void include(const distortion& other);
  /// In decibels, against the range. Infinite if there is no error.
  double psnr() const;
};

/// For a dtype that can have a bound. Without one, every value whose bits changed is outside.
distortion compare(dtype type, std::span<const std::byte> original,
                   std::span<const std::byte> restored, const recorded_bound& bound);

}  // namespace warppack
