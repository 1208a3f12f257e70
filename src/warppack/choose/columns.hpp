// The trees among which each preset chooses for a column of numbers.
#pragma once

#include "warppack/pipeline/pipeline.hpp"

namespace warppack::choose {

/// Those that need no table built.
std::vector<pipeline> fast_column_trees(dtype type);

/// A warp decodes each of these in its registers.
std::vector<pipeline> light_column_trees(dtype type);

/// Some of these end in `ans`.
std::vector<pipeline> small_column_trees(dtype type);

}  // namespace warppack::choose
