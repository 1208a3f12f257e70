#include "warppack/comm/algorithm/budget.hpp"

#include <algorithm>
#include <cfloat>
#include <numeric>

namespace warppack::comm {
namespace {

struct float_limits {
  double rounding;  ///< The greatest relative error of a normal number.
  double least;
  double largest;
};

float_limits limits_of(dtype type) {
  switch (type) {
    case dtype::f16: return {0x1p-11, 0x1p-24, 65504};
    case dtype::bf16: return {0x1p-8, 0x1p-133, 0x1.fep127};
    case dtype::f32: return {0x1p-24, 0x1p-149, FLT_MAX};
    default: return {0x1p-53, DBL_MIN, DBL_MAX};
  }
}

}  // namespace

error_budget divide_bound(double bound, const call& asked, std::span<const double> peaks) {
  const auto ranks = static_cast<double>(peaks.size());
  const bool is_double = asked.source.type == dtype::f64 || asked.result.type == dtype::f64;
  const float_limits working = limits_of(is_double ? dtype::f64 : dtype::f32);
  const float_limits result = limits_of(asked.result.type);

  // No partial sum exceeds `total`, and no result `magnitude`, with or without errors.
  const double sum_of_peaks = std::accumulate(peaks.begin(), peaks.end(), 0.0);
  const double total = sum_of_peaks + ranks * bound;
  const bool sums = asked.op == reduction::sum;
  const double magnitude = (sums ? sum_of_peaks : std::ranges::max(peaks)) + bound;
  // An overflow might strike only one of the two. The margins cover errors of second order.
  if (total > working.largest / 2 || magnitude > result.largest / 1.125) return {};
  const double rounding =
      1.125 * (ranks * working.rounding + result.rounding) * magnitude + result.least;
  const double left = (bound - 2 * rounding) * (1 - 0x1p-20);
  if (left < bound / 16) return {};

  const bool is_sharded =
      route::of(asked.what, asked.peer, 0, static_cast<u32>(peaks.size())).is_sharded;
  const double for_result = is_sharded ? left / 2 : 0;
  return {(left - for_result) / (sums ? ranks : 1), for_result};
}

}  // namespace warppack::comm
