#pragma once

#include "warppack/core/bound_kind.hpp"
#include "warppack/pipeline/pipeline.hpp"
#include "warppack/pipeline/sampling.hpp"

namespace warppack {

/// The same for every dtype, so that a table's columns share their tiles' boundaries.
inline constexpr u32 column_tile_rows = 8192;

}  // namespace warppack

namespace warppack::choose {

/// What presets go by.
struct subject {
  dtype type;
  bool is_flat;    ///< It has at most one axis.
  bool is_column;  ///< Of a table.
  bound_kind bound = bound_kind::none;
  bool is_nullable = false;
  u64 bytes = 0;
  u64 most_tile_elements = 0;  ///< As the array and the options allow.
  bool stays_light = true;     ///< If it is a column.
  bool is_text = false;        ///< It is known to be the characters of strings.
};

struct choice {
  std::vector<pipeline> pipelines;
  u32 tile_bytes;                ///< What the default tile should hold.
  sampling_terms sampling = {};  ///< Without tiers, each tile tries every pipeline.
  /// Cuts a default tile of about `elements`, if the usual cut will not do.
  shape (*cut_tile)(const shape& extents, u64 elements) = nullptr;
  /// A tile chooses by a preview of this fraction of it, cut in the same way. With 0 it does not.
  u32 preview_divisor = 0;
  /// A sample stands for at least 2 to this power of tiles.
  u8 least_region_shift = 0;
};

/// What `text` means for `array`: it is a preset (`fast`, `auto` or `small`) or a line.
choice choice_for(std::string_view text, subject array);
choice choice_for(std::vector<pipeline> pipelines, subject array);

/// What codes the validity bytes of a frame with nulls. Both trees have as many stages.
pipeline validity_pipeline(bool nulls_in_runs = false);

}  // namespace warppack::choose
