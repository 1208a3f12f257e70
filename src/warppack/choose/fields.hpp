// Pipelines and tiles for fields: arrays whose neighbours predict each other.
#pragma once

#include "warppack/choose/presets.hpp"

namespace warppack::choose {

/// The line that a preset stands for under a bound, or nothing if `preset` is none.
std::optional<std::string> bounded_line(std::string_view preset, subject array);

// These cut tiles of at most `most` elements, for predictors.

shape cubic_tile(const shape& extents, u64 most);
/// For lists that also have a streamed tree, whose kernels want rows of whole sectors.
shape word_tile(const shape& extents, u64 most);
shape byte_tile(const shape& extents, u64 most);

/// For a matrix whose rows are no multiple of 32 bytes: whole rows that make an aligned run, if any
/// fit.
std::optional<shape> aligned_rows(const shape& extents, u64 most, u32 element_bytes);

/// Nothing unless one of the pipelines predicts or quantises.
std::optional<choice> field_choice(const std::vector<pipeline>& pipelines, dtype type);

}  // namespace warppack::choose
