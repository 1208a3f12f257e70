// `lorenzo`: differences along up to three axes, of orders chosen for each tile. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::lorenzo {

inline constexpr u8 id = 16;
extern const codec definition;

inline constexpr u32 axes_setting = 0;

}  // namespace warppack::codecs::lorenzo
