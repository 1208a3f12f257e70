// How far a lossy frame's values may lie from the originals.
#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "warppack/core/bound_kind.hpp"

namespace warppack {

/// Of the values that are neither NaN, infinite nor fills.
struct value_range {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -std::numeric_limits<double>::infinity();

  bool empty() const { return lowest > highest; }

  void include(value_range other) {
    lowest = lesser(lowest, other.lowest);
    highest = greater(highest, other.highest);
  }

  bool operator==(const value_range&) const = default;
};

struct error_bound {
  bound_kind kind = bound_kind::none;
  double amount = 0;
  /// At most two values that, once rounded to the dtype, mark missing data. Like NaN and
  /// infinities, they come back exactly and are no part of the range. No other value comes
  /// back as one.
  std::vector<double> fills = {};
  /// Every value of at least this magnitude is a fill too. Infinity suits data that is so large.
  double huge = 1e20;
  /// What a relative bound refers to, if not the array's own range: that of a whole file, say.
  std::optional<value_range> range = {};
  /// With an absolute bound and `quantize`: the ends of `range` come back exactly, and no value
  /// between them comes back outside it.
  bool keeps_range = false;

  static error_bound absolute(double amount) { return {bound_kind::absolute, amount}; }
  static error_bound relative(double amount) { return {bound_kind::relative, amount}; }
  static error_bound pointwise(double amount) { return {bound_kind::pointwise, amount}; }
};

}  // namespace warppack
