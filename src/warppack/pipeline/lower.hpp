// From trees to a header's stage records, back again, and on to a plan.
#pragma once

#include "warppack/format/header.hpp"
#include "warppack/pipeline/pipeline.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack {

/// Adds `trees` to a header whose dtype, shapes and flags are set, resolving every default. In a
/// frame with nulls, `validity` comes first. Throws a usage error if a stage cannot take
/// its input or a limit is passed.
void record_pipelines(format::header& header, std::span<const pipeline> trees,
                      const pipeline& validity);

/// The trees that a header records: with nulls the validity's, and then one for each pipeline.
std::vector<pipeline> recorded_trees(const format::header& header);

/// Throws if the header is not one that `record_pipelines` could have made.
frame_plan lower(const format::header& header);

}  // namespace warppack
