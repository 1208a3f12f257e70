// `interpolate`: predicts ever finer lattices by splines, and quantises what is left. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::interpolate {

inline constexpr u8 id = 17;
extern const codec definition;

}  // namespace warppack::codecs::interpolate
