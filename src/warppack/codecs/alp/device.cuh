#pragma once

#include "warppack/codecs/alp/groups.hpp"
#include "warppack/codecs/light/device.cuh"

namespace warppack::codecs::alp {

using device = light::device<coder>;

}  // namespace warppack::codecs::alp
