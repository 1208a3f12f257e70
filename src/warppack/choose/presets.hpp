#pragma once

#include "warppack/pipeline/pipeline.hpp"

namespace warppack::choose {

/// The pipelines that `text` means for `type`: a preset (`fast`, `auto` or `small`) or a line.
std::vector<pipeline> pipelines_for(std::string_view text, dtype type);

/// What codes the validity bytes of a frame with nulls.
pipeline validity_pipeline();

}  // namespace warppack::choose
