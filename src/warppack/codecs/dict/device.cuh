#pragma once

#include "warppack/codecs/dict/groups.hpp"
#include "warppack/codecs/light/device.cuh"

namespace warppack::codecs::dict {

using device = light::device<coder>;

}  // namespace warppack::codecs::dict
