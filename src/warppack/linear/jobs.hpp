// What the kernels are told, once a call's arguments have been checked.
#pragma once

#include "warppack/codecs/float_pack/codec.hpp"
#include "warppack/codecs/float_pack/share.hpp"

namespace warppack::linear {

namespace pack = codecs::float_pack;
using pack::form;

inline constexpr u32 tile_panels = pack::tile_columns / pack::panel_columns;
/// The rows of the input that a tensor core takes at once.
inline constexpr u32 group_rows = 8;

/// A frame of `float_pack`. Each row of tiles is a *band*.
struct packed_matrix {
  const std::byte* frame;
  u64 frame_bytes;
  u64 first_tile_at;
  u32 index_at;
  u32 rows;
  u32 columns;
  form kind;

  WARPPACK_HOST_DEVICE u32 bands() const { return ceil_div(rows, pack::tile_rows); }
  WARPPACK_HOST_DEVICE u32 tiles_across() const { return ceil_div(columns, pack::tile_columns); }
  WARPPACK_HOST_DEVICE u32 panels_across() const { return ceil_div(columns, pack::panel_columns); }
};

/// A lane's part of the 16 by 8 sums of a band and a group.
struct alignas(16) sum_share {
  float at[4];
};

struct product_job {
  packed_matrix weights;
  const u16* input;
  const u16* bias;  ///< Or null.
  u16* output;
  u32 batch;   ///< The rows of the input.
  u32 passes;  ///< Blocks that have the same weights and other rows of the input.
  u32 block_bands;

  /// Each band is summed in so many slices, of `slice_panels` but for the last.
  u32 slices;
  u32 slice_panels;
  sum_share* partial_sums;  ///< [slices, bands, groups, lanes], if blocks have the slices.

  WARPPACK_HOST_DEVICE u32 groups() const { return ceil_div(batch, group_rows); }
};

struct unpack_job {
  packed_matrix weights;
  u32 first_band;
  u32 rows;
  u16* values;
};

}  // namespace warppack::linear
