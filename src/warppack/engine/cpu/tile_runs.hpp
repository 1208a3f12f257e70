// Threads take runs of consecutive tiles, so that they meet rarely.
#pragma once

#include <atomic>
#include <optional>

#include "warppack/core/threads.hpp"
#include "warppack/core/watch.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::engine::cpu {

struct tile_run {
  u64 begin;
  u64 end;
};

/// Tells the watch of a run that is done, as its share of the array.
inline void count_done(const frame_plan& frame, tile_run tiles) {
  const u64 bytes = frame.tiling.elements * size_of(frame.type);
  watch::count(bytes / frame.tiling.tile_count * (tiles.end - tiles.begin));
}

class run_queue {
 public:
  explicit run_queue(const frame_plan& frame)
      : tiles_(frame.tiling.tile_count),
        run_tiles_(greater(run_bytes / frame.raw_tile_bytes(frame.tiling.tile_elements), 1U)) {}

  u32 run_tiles() const { return static_cast<u32>(lesser<u64>(run_tiles_, tiles_)); }

  /// How many threads to use if each needs `bytes_each`. Huge tiles get fewer, to bound memory.
  u32 workers(u32 requested, u64 bytes_each) const {
    return thread_count(
        requested, lesser(ceil_div<u64>(tiles_, run_tiles_), memory_for_all_workers / bytes_each));
  }

  /// Runs go out in order. Throws if the call is to stop.
  std::optional<tile_run> take() {
    watch::check();
    const u64 begin = next_.fetch_add(run_tiles_, std::memory_order_relaxed);
    if (begin >= tiles_) return std::nullopt;
    return tile_run{begin, lesser(begin + run_tiles_, tiles_)};
  }

 private:
  static constexpr u32 run_bytes = 288 << 10;
  static constexpr u64 memory_for_all_workers = 256 << 20;

  u64 tiles_;
  u32 run_tiles_;
  std::atomic<u64> next_ = 0;
};

}  // namespace warppack::engine::cpu
