#pragma once

#include <cfenv>

namespace warppack {

/// While it lives, the thread rounds as the format says, whatever mode the caller has set.
class rounding_to_nearest {
 public:
  rounding_to_nearest() {
    if (before_ != FE_TONEAREST) std::fesetround(FE_TONEAREST);
  }
  ~rounding_to_nearest() {
    if (before_ != FE_TONEAREST) std::fesetround(before_);
  }
  rounding_to_nearest(const rounding_to_nearest&) = delete;
  rounding_to_nearest& operator=(const rounding_to_nearest&) = delete;

 private:
  int before_ = std::fegetround();
};

}  // namespace warppack
