// From a caller's bound to what a frame records of it.
#pragma once

#include "warppack/core/bound.hpp"
#include "warppack/core/dtype.hpp"
#include "warppack/format/bound_table.hpp"
#include "warppack/pipeline/pipeline.hpp"

namespace warppack {

/// Throws a usage error unless `type` can have a bound of this amount.
void check_bound(dtype type, double amount);

/// The table before it is resolved, with fills rounded to `type`. Throws a usage error if the
/// fills or the range make no sense.
format::bound_table wanted_table(dtype type, const error_bound& bound);

/// Whether it honours `error_bound::keeps_range`.
bool can_keep_range(const pipeline& tree);

}  // namespace warppack
