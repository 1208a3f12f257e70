// A tensor as strides over an array's words, so that several can share one array.
#pragma once

#include "warppack/io/wpk_records.hpp"

namespace warppack::io {

struct tensor_view {
  /// Its name, type and extents. They may have more than `max_rank` axes.
  array_info info;
  // Both count words of `info.type`.
  shape strides = {};
  u64 offset = 0;
  /// Why it cannot be read as an array, as in "is sparse". Empty if it can.
  std::string refusal = {};

  /// All of an array that has extents, with its source's order of axes.
  static tensor_view of(const array_info& array);

  u64 bytes() const;
  /// Whether it is what `of(array)` gives, but for its name.
  bool is_all_of(const array_info& array) const;
  /// A complex number's two parts are the last axis.
  bool is_complex() const { return info.element.starts_with("complex"); }
};

shape c_order_strides(const shape& extents);

}  // namespace warppack::io
