// How encoders choose among a preset's pipelines. No frame records it. choose/ sets the terms, and
// engine/adviser.hpp follows them.
#pragma once

#include "warppack/format/layout.hpp"

namespace warppack {

/// A bit for each of a frame's pipelines.
using pipeline_set = u16;
inline constexpr pipeline_set all_pipelines = 0xffff;

WARPPACK_HOST_DEVICE pipeline_set only(u32 number) {
  return static_cast<pipeline_set>(1U << number);
}

WARPPACK_HOST_DEVICE bool contains(u32 pipelines, u32 number) {
  return (pipelines >> number & 1) != 0;
}

/// 0 if there is none.
WARPPACK_HOST_DEVICE u32 first_of(u32 pipelines) {
  return bit_length((pipelines & (0 - pipelines)) >> 1);
}

/// Surcharges, hurdles and the margin are in 256ths of a size.
struct sampling_terms {
  static constexpr u32 most_tiers = 3;
  static constexpr u32 slices = 8;

  /// Sets of pipelines that one kernel codes, fastest first. The last has all.
  pipeline_set tiers[most_tiers];
  pipeline_set generalists;  ///< They take any tile, and do tolerably on most.
  pipeline_set for_sparse;   ///< They are tried only where another leaves a third or less.
  pipeline_set lights;
  pipeline_set matching;
  u16 slice_elements;  ///< With 0 a sample is the middle of a tile, as large as the plan's
                       ///< `preview`.
  u8 tier_count;       ///< 0 if tiles try every pipeline.
  u8 region_shift;     ///< A region has 2 to this power of consecutive tiles.
  u8 control;          ///< The generalist that matching is held against.
  u8 margin;           ///< Tiles also try a runner-up that is this close.
  u8 fast_tiers;  ///< The others must gain each of these its hurdle, times the share that it saves.
  u8 hurdles[most_tiers];
  u8 surcharges[format::max_pipelines + 1];
};

}  // namespace warppack
