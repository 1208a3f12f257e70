// What the router wants to know of a frame.
#pragma once

#include <span>

#include "warppack/pipeline/plan.hpp"

namespace warppack::engine::cuda {

/// What each warp of a large tile's block is to have at least.
inline constexpr u32 warp_elements = 4096;

/// Whether `box_offsets` can address every tile.
bool has_short_offsets(const format::tiling& tiling);

/// Whether every tile is a `pitched_view`.
bool is_pitched(const format::tiling& tiling, u64 element_bytes);

/// All that a decoder's route takes from a frame, but for its number of blocks. Frames with equal
/// keys, and buffers that are aligned alike, can share a route.
struct route_key {
  std::span<const operation> operations;
  u64 traits;

  explicit route_key(const frame_plan& frame);
  bool operator==(const route_key& other) const;

  struct hash {
    std::size_t operator()(const route_key& key) const;
  };
};

}  // namespace warppack::engine::cuda
