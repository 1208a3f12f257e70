// Pipelines and tiles for fields: arrays whose neighbours predict each other.
#pragma once

#include "warppack/choose/presets.hpp"

namespace warppack::choose {

/// The line that a preset stands for under a bound, or nothing if `preset` is none.
std::optional<std::string> bounded_line(std::string_view preset, subject array);

inline constexpr const char* lossless_field_line = "lorenzo > narrow > ans";

/// Nothing unless one of the pipelines predicts or quantises.
std::optional<choice> field_choice(const std::vector<pipeline>& pipelines, dtype type);

/// A tile of at most `most` elements, with rows of up to `row` of them, or with 0 near to a cube.
/// It cuts each axis into nearly equal parts, since predictors do badly on slivers.
shape even_tile(const shape& extents, u64 most, u64 row);

}  // namespace warppack::choose
