// How far a lossy frame's values may lie from the originals.
#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "warppack/core/bound_kind.hpp"

namespace warppack {

/// The minimum and maximum of some values, ignoring NaN, infinities and fill values. The default
/// range is empty.
struct value_range {
  double lowest = std::numeric_limits<double>::infinity();    ///< The minimum.
  double highest = -std::numeric_limits<double>::infinity();  ///< The maximum.

  /// Returns whether the range contains no value.
  bool empty() const { return lowest > highest; }

  /// Widens this range to contain `other`.
  void include(value_range other) {
    lowest = lesser(lowest, other.lowest);
    highest = greater(highest, other.highest);
  }

  bool operator==(const value_range&) const = default;
};

/// The error that lossy compression may introduce in each value. The default is lossless.
struct error_bound {
  bound_kind kind = bound_kind::none;  ///< How `amount` is interpreted.
  double amount = 0;                   ///< The size of the bound.
  /// Up to two fill values, which mark missing data once rounded to the dtype. Like NaN and
  /// infinities, they are restored exactly and are excluded from the range. No other value is
  /// restored as a fill value.
  std::vector<double> fills = {};
  /// Every value of at least this magnitude also counts as a fill value. Set it to infinity if the
  /// real data is that large.
  double huge = 1e20;
  /// The range that a relative bound refers to, such as that of a whole file. The default is the
  /// array's own range.
  std::optional<value_range> range = {};
  /// Restores the ends of `range` exactly, and keeps every value between them inside it. This needs
  /// an absolute bound and the `quantize` codec.
  bool keeps_range = false;

  /// Limits each error to `amount`.
  static error_bound absolute(double amount) { return {bound_kind::absolute, amount}; }
  /// Limits each error to `amount` times the range of the values.
  static error_bound relative(double amount) { return {bound_kind::relative, amount}; }
  /// Limits each error to `amount` times the magnitude of the value.
  static error_bound pointwise(double amount) { return {bound_kind::pointwise, amount}; }
};

}  // namespace warppack
