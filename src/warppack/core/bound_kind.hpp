#pragma once

#include "warppack/core/integer.hpp"

namespace warppack {

/// What limits a value's error. The values are the ids that frames store.
enum class bound_kind : u8 {
  none = 0,       ///< Lossless.
  absolute = 1,   ///< The amount.
  relative = 2,   ///< The amount times the range of the values.
  pointwise = 3,  ///< The amount times the value's magnitude.
};

}  // namespace warppack
