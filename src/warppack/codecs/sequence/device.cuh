#pragma once

#include "warppack/codecs/light/device.cuh"
#include "warppack/codecs/sequence/groups.hpp"

namespace warppack::codecs::sequence {

using device = light::device<coder>;

}  // namespace warppack::codecs::sequence
