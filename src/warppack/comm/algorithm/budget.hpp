// How a reduction spends its error bound.
#pragma once

#include "warppack/comm/algorithm/call.hpp"

namespace warppack::comm {

/// Absolute bounds. Where one is 0, the values must travel without loss.
struct error_budget {
  double each_input = 0;
  double result = 0;  ///< Of a sharded allreduce, which encodes it again.
};

/// Keeps the result within `bound` of what no wire format gives. `peaks` has each rank's greatest
/// finite magnitude: changed inputs round differently as they are summed, by an amount that grows
/// with them, and only what that leaves of the bound can go to the codecs.
error_budget divide_bound(double bound, const call& asked, std::span<const double> peaks);

}  // namespace warppack::comm
