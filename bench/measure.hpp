// Every suite measures by the library's method.
#pragma once

#include "warppack/timing/timing.hpp"
#include "warppack/warppack.hpp"

namespace warppack::bench {

using namespace timing;

}  // namespace warppack::bench
