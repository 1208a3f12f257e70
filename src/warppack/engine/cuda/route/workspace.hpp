// The launches of a whole array's encoding or decoding, and the workspace that they take.
#pragma once

#include <optional>

#include "warppack/engine/cuda/route/route.hpp"

namespace warppack::engine::cuda {

struct encode_routes {
  route encoding;
  std::optional<route> survey;  ///< With shared tables or samples.
  u64 zeroed_bytes;  ///< The ticket, progress words, counters, scores and range, before the arenas.

  encode_routes(const frame_plan& frame, request asked, device_limits device);

  u64 workspace_bytes() const;
  void shrink_to(u64 bytes);
};

// Enough for full speed. Buffers that are not aligned, which is rare, may get fewer blocks.
u64 encode_workspace_bytes(const frame_plan& frame, device_limits device);
u64 decode_workspace_bytes(const frame_plan& frame, device_limits device);

}  // namespace warppack::engine::cuda
