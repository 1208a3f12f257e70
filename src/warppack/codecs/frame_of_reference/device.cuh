#pragma once

#include "warppack/codecs/frame_of_reference/groups.hpp"
#include "warppack/codecs/light/device.cuh"

namespace warppack::codecs::frame_of_reference {

using device = light::device<coder>;

}  // namespace warppack::codecs::frame_of_reference
