#include "warppack/engine/cuda/route/subset.hpp"

#include <algorithm>
#include <cstring>

namespace warppack::engine::cuda {

void copy_used(const frame_plan& from, frame_plan& to) {
  std::memcpy(static_cast<void*>(&to), &from,
              offsetof(tile_plan, operations) + from.operation_count * sizeof(operation));
  std::copy_n(from.header, from.header_bytes, to.header);
}

/// The values' trees come last among the operations, in the order of their pipelines.
void keep_only(frame_plan& frame, pipeline_set kept) {
  u32 dropped = 0;
  for (u32 number = 1; number < frame.plan_count; ++number) {
    plan& own = frame.plans[number];
    if (is_left_out(frame, number)) continue;
    if (!contains(kept, number)) {
      dropped += own.validity_root;
      own = frame.plans[0];
    } else if (dropped != 0) {
      const operation* const first = frame.operations + own.values_at;
      own.values_at = static_cast<u8>(own.values_at - dropped);
      std::copy(first, first + own.validity_root, frame.operations + own.values_at);
    }
  }
  frame.operation_count -= dropped;
}

}  // namespace warppack::engine::cuda
