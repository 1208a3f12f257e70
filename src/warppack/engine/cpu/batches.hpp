// Threads take tiles in batches, so that they meet rarely.
#pragma once

#include <atomic>
#include <optional>

#include "warppack/core/threads.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::engine::cpu {

struct batch {
  u64 begin;
  u64 end;
};

class batch_queue {
 public:
  explicit batch_queue(const frame_plan& frame)
      : tiles_(frame.tiling.tile_count),
        batch_tiles_(greater(batch_bytes / frame.raw_tile_bytes(frame.tiling.tile_elements), 1U)) {}

  u32 batch_tiles() const { return static_cast<u32>(lesser<u64>(batch_tiles_, tiles_)); }

  /// How many threads to use if each needs `bytes_each`. Huge tiles get fewer, to bound memory.
  u32 workers(u32 requested, u64 bytes_each) const {
    return thread_count(requested, lesser(ceil_div<u64>(tiles_, batch_tiles_),
                                          memory_for_all_workers / bytes_each));
  }

  /// Batches go out in order.
  std::optional<batch> take() {
    const u64 begin = next_.fetch_add(batch_tiles_, std::memory_order_relaxed);
    if (begin >= tiles_) return std::nullopt;
    return batch{begin, lesser(begin + batch_tiles_, tiles_)};
  }

 private:
  static constexpr u32 batch_bytes = 288 << 10;
  static constexpr u64 memory_for_all_workers = 256 << 20;

  u64 tiles_;
  u32 batch_tiles_;
  std::atomic<u64> next_ = 0;
};

}  // namespace warppack::engine::cpu
