// Pipelines and tiles for fields: arrays whose neighbours predict each other.
#pragma once

#include "warppack/choose/presets.hpp"

namespace warppack::choose {

/// The line that a preset stands for under a bound, or nothing if `preset` is none.
std::optional<std::string> bounded_line(std::string_view preset, subject array);

/// The same for `auto` and `small` on `f32` and `f64` arrays of several axes, without a bound.
std::optional<std::string> lossless_field_line(std::string_view preset);

/// Nothing unless one of the pipelines predicts or quantises.
std::optional<choice> field_choice(const std::vector<pipeline>& pipelines, dtype type);

}  // namespace warppack::choose
