// What `fast`, `auto` and `small` stand for without a bound, for every dtype and rank.
#pragma once

#include "warppack/choose/presets.hpp"

namespace warppack::choose {

inline constexpr const char* lz_then_ans =
    "lz(literal_lengths=ans, match_lengths=ans, offset_low=ans, offset_high=ans) > ans";

inline bool may_be_decimal(dtype type) { return type == dtype::f32 || type == dtype::f64; }

/// What a tile of a flat array holds if its trees are light: 16 KiB at least, unless rows must line
/// up with other columns'.
u32 column_tile_bytes(subject array);

/// Nothing if `preset` is none.
std::optional<choice> lossless_choice(std::string_view preset, subject array);

}  // namespace warppack::choose
