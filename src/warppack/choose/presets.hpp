#pragma once

#include "warppack/pipeline/pipeline.hpp"

namespace warppack {

/// The same for every dtype, so that a table's columns share their tiles' boundaries.
inline constexpr u32 column_tile_rows = 8192;

}  // namespace warppack

namespace warppack::choose {

struct choice {
  std::vector<pipeline> pipelines;
  u32 tile_bytes;  ///< What the default tile should hold.
};

/// What `text` means for `type`: it is a preset (`fast`, `auto` or `small`) or a line.
choice choice_for(std::string_view text, dtype type);
choice choice_for(std::vector<pipeline> pipelines, dtype type);

/// What codes the validity bytes of a frame with nulls.
pipeline validity_pipeline();

}  // namespace warppack::choose
