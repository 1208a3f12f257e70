#pragma once

#include "warppack/codecs/light/team.cuh"
#include "warppack/codecs/sequence/groups.hpp"

namespace warppack::codecs::sequence {

using device = light::device<coder>;

}  // namespace warppack::codecs::sequence
