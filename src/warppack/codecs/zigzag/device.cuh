#pragma once

#include "warppack/codecs/zigzag/groups.hpp"
#include "warppack/codecs/light/team.cuh"

namespace warppack::codecs::zigzag {

using device = light::device<coder>;

}  // namespace warppack::codecs::zigzag
