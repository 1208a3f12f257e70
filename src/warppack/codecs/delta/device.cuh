#pragma once

#include "warppack/codecs/delta/groups.hpp"
#include "warppack/codecs/light/device.cuh"

namespace warppack::codecs::delta {

using device = light::device<coder>;

}  // namespace warppack::codecs::delta
