#pragma once

#include "warppack/codecs/rle/groups.hpp"
#include "warppack/codecs/light/team.cuh"

namespace warppack::codecs::rle {

using device = light::device<coder>;

}  // namespace warppack::codecs::rle
