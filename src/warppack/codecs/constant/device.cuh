#pragma once

#include "warppack/codecs/constant/groups.hpp"
#include "warppack/codecs/light/device.cuh"

namespace warppack::codecs::constant {

using device = light::device<coder>;

}  // namespace warppack::codecs::constant
