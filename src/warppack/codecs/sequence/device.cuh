#pragma once

#include "warppack/codecs/sequence/groups.hpp"
#include "warppack/codecs/light/team.cuh"

namespace warppack::codecs::sequence {

using device = light::device<coder>;

}  // namespace warppack::codecs::sequence
