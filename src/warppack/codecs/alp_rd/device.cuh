#pragma once

#include "warppack/codecs/alp_rd/groups.hpp"
#include "warppack/codecs/light/device.cuh"

namespace warppack::codecs::alp_rd {

using device = light::device<coder>;

}  // namespace warppack::codecs::alp_rd
