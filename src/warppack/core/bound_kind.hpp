#pragma once

#include "warppack/core/integer.hpp"

namespace warppack {

/// How an error bound's amount limits the error of a value. The values are the ids that frames
/// store.
enum class bound_kind : u8 {
  none = 0,       ///< Lossless.
  absolute = 1,   ///< The error is at most the amount.
  relative = 2,   ///< The error is at most the amount times the range of the values.
  pointwise = 3,  ///< The error is at most the amount times the value's magnitude.
};

}  // namespace warppack
