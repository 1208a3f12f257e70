#pragma once

#include <type_traits>

#include "warppack/core/integer.hpp"

namespace warppack {

/// A position along an axis. It may be anywhere outside the array.
using coordinate = std::int64_t;

/// What a window reads outside the array. The default is zeros.
struct padding {
  /// @cond INTERNAL
  bool repeats_edge = false;
  u32 value_bytes = 0;  ///< Of a constant that was given, which must be the size of an element.
  u64 bits = 0;
  /// @endcond

  /// Pads with `value`, which must have the size of an element.
  template <class Value>
  static padding constant(Value value) {
    static_assert(std::is_trivially_copyable_v<Value> && sizeof value <= sizeof(u64));
    padding made{false, sizeof value, 0};
    memcpy(&made.bits, &value, sizeof value);
    return made;
  }

  /// Pads with the nearest element of the array.
  static padding edge() { return {true, 0, 0}; }
};

}  // namespace warppack
