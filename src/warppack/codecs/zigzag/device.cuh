#pragma once

#include "warppack/codecs/light/device.cuh"
#include "warppack/codecs/zigzag/groups.hpp"

namespace warppack::codecs::zigzag {

using device = light::device<coder>;

}  // namespace warppack::codecs::zigzag
