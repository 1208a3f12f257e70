// The candidates for a flat array of numbers.
#pragma once

#include "warppack/choose/candidates.hpp"

namespace warppack::choose {

/// The light trees that need no table built.
candidates fast_column_trees(dtype type);

/// Those, and the ones whose tables a warp holds at once, or for runs goes through once.
candidates light_column_trees(dtype type);

/// Most of these are entropy-coded.
candidates small_column_trees(subject array);

}  // namespace warppack::choose
