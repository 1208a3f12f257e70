// The launches of a whole array's encoding or decoding, and the workspace that they take.
#pragma once

#include <optional>
#include <vector>

#include "warppack/engine/cuda/route/route.hpp"

namespace warppack::engine::cuda {

/// The start of an encoder's workspace. The regions, the tiles' progress words and the surveys'
/// counters follow, and all of that is zeroed. The arenas come last.
struct alignas(16) encode_words {
  u64 next_tile;
  u64 next_trial;
  u64 tier;
  u64 range[2];
};

struct encode_routes {
  std::vector<route> tiers;     ///< One, unless the frame chooses by sample.
  std::optional<route> survey;  ///< With shared tables or samples.
  u64 zeroed_bytes;

  encode_routes(const frame_plan& frame, request asked, device_limits device);

  u64 workspace_bytes() const;
  void shrink_to(u64 bytes);

  template <class Self, class Visit>
  static void for_each(Self& self, Visit visit) {
    for (auto& each : self.tiers) visit(each);
    if (self.survey) visit(*self.survey);
  }
};

// Enough for full speed. Buffers that are not aligned, which is rare, may get fewer blocks.
u64 encode_workspace_bytes(const frame_plan& frame, device_limits device);
u64 decode_workspace_bytes(const frame_plan& frame, device_limits device);

}  // namespace warppack::engine::cuda
