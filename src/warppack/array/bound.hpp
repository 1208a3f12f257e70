// Resolving an error bound, and checking values against it. All spans are in host memory.
#pragma once

#include "warppack/array/buffers.hpp"

namespace warppack {

/// Returns the range that a relative bound would refer to. `input` is in host memory. Only the fill
/// values of `bound` are used.
value_range find_range(dtype type, array_input input, const error_bound& bound, u32 threads = 0);

/// Returns the largest absolute error that `bound` allows on values in `range`. For a pointwise
/// bound, it returns the amount.
double resolve(const error_bound& bound, value_range range);

/// The error bound that a frame was compressed with.
struct recorded_bound {
  bound_kind kind = bound_kind::none;  ///< `none` for a lossless frame.
  double amount = 0;                   ///< The amount that was requested.
  double resolved = 0;                 ///< What `resolve` gave for the data.
  value_range range = {};              ///< Empty unless the bound is relative or keeps its range.
  std::vector<double> fills = {};      ///< The fill values.
  double huge = error_bound{}.huge;    ///< The magnitude from which all values are fill values.
};

/// Reads the error bound of a frame in host memory. It needs only the header and the shared tables,
/// and throws if they are corrupt.
recorded_bound read_bound(std::span<const std::byte> frame);

/// How restored values differ from the originals, computed in double precision. "Special" values
/// are NaN, infinities and fill values.
struct distortion {
  double max_error = 0;            ///< The largest absolute error.
  double max_pointwise_error = 0;  ///< The largest error as a fraction of the original.
  double squared_error = 0;        ///< The sum of the squared errors.
  u64 compared = 0;                ///< The number of originals that are not special.
  u64 changed_specials = 0;        ///< The number of special values whose bits changed.
  u64 outside = 0;                 ///< The number of bound violations, including changed specials.
  value_range range;               ///< The range of the originals.

  /// Merges in the results for another part of the data.
  void include(const distortion& other);
  /// Returns the peak signal-to-noise ratio in decibels, relative to `range`. It is infinite if
  /// there is no error.
  double psnr() const;
};

/// Compares two arrays in host memory. `type` must be a dtype that supports a bound. If `bound` is
/// lossless, every value whose bits changed counts as outside.
distortion compare(dtype type, std::span<const std::byte> original,
                   std::span<const std::byte> restored, const recorded_bound& bound);

}  // namespace warppack
