// The CPU's inner loops, over the points of a tile.
#pragma once

#include "warppack/codecs/step.hpp"

namespace warppack::codecs::interpolate {

/// Fills the port of codes, and sets the bits of exceptions in `exact`.
void encode_points(const step& work, u32* exact);

/// Exceptions are left to the caller.
void decode_points(const step& work);

}  // namespace warppack::codecs::interpolate
