// What the kernels keep in a workspace. It starts as zeros.
#pragma once

#include "warppack/core/status.hpp"
#include "warppack/format/difference.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::engine::difference {

/// A word of look-back progress for each tile follows.
struct encode_state {
  format::base_hash hash;
  u64 next_ticket;
};

struct decode_state {
  /// A word of the hash, above the count of the blocks that have added to it. So the last block
  /// learns from its own addition that the sum is whole, with no fence.
  u64 tallies[4];
  /// As the caller's status, which may lie in host memory.
  status verdict;
};

inline u64 encode_workspace_bytes(const frame_plan& frame) {
  return sizeof(encode_state) + frame.tiling.tile_count * sizeof(u64);
}

inline constexpr u64 decode_workspace_bytes = sizeof(decode_state);

}  // namespace warppack::engine::difference
