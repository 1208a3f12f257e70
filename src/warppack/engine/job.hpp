// What either engine is asked to do. The array calls have checked the sizes.
#pragma once

#include "warppack/core/status.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::engine {

struct encode_buffers {
  const std::byte* values;
  const std::byte* validity;  ///< A byte an element; null in a frame without nulls.
  std::byte* frame;
  u64 capacity;  ///< At least `first_tile_at`.
};

struct decode_buffers {
  const std::byte* frame;
  u64 frame_bytes;  ///< How much may be read, which can be more than the frame.
  std::byte* values;
  std::byte* validity;
  fault* tile_faults;  ///< One for each tile, or null.
};

}  // namespace warppack::engine
