#pragma once

#include "warppack/codecs/bitpack/groups.hpp"
#include "warppack/codecs/light/device.cuh"

namespace warppack::codecs::bitpack {

using device = light::device<coder>;

}  // namespace warppack::codecs::bitpack
