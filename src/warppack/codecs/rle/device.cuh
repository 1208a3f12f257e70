#pragma once

#include "warppack/codecs/light/device.cuh"
#include "warppack/codecs/rle/groups.hpp"

namespace warppack::codecs::rle {

using device = light::device<coder>;

}  // namespace warppack::codecs::rle
