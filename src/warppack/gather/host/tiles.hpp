// What gathers and scatters over a frame share on a CPU.
#pragma once

#include <algorithm>
#include <atomic>

#include "warppack/core/host_bytes.hpp"
#include "warppack/core/rounding.hpp"
#include "warppack/core/threads.hpp"
#include "warppack/core/watch.hpp"
#include "warppack/engine/cpu/engine.hpp"
#include "warppack/gather/geometry/calls.hpp"

namespace warppack::windowing {

struct touched_tile {
  u32 tile;  ///< Or `outside`.
  std::vector<u32> windows;
};

/// Tiles, and the windows of each, are in order.
inline std::vector<touched_tile> sort_touches(const frame_windows& where) {
  std::vector<std::pair<u32, u32>> pairs;
  for (u32 touch = 0; touch < where.touches.count; ++touch) {
    const u32 tile = where.touches.tile_of(where.set, touch);
    if (tile != touch_table::no_tile) pairs.emplace_back(tile, where.touches.window_of(touch));
  }
  if (!std::ranges::is_sorted(pairs)) std::ranges::sort(pairs);
  std::vector<touched_tile> touched;
  for (const auto& [tile, window] : pairs) {
    if (touched.empty() || touched.back().tile != tile) touched.push_back({tile, {}});
    touched.back().windows.push_back(window);
  }
  return touched;
}

/// One thread's decoded tile.
struct host_slot {
  std::vector<std::byte> values;
  std::vector<std::byte> validity;
  host_bytes arena;
  array_part part{};
  format::tile_box box{};

  explicit host_slot(const frame_plan& frame)
      : values(std::size_t{frame.tiling.tile_elements} * size_of(frame.type)),
        validity(frame.nullable ? frame.tiling.tile_elements : 0),
        arena(make_host_bytes(frame.stream_arena)) {}

  engine::decode_buffers buffers(std::span<const std::byte> frame) {
    return {frame.data(), frame.size(), values.data(), validity.data(), nullptr};
  }

  /// Leaves zeros if the tile fails.
  fault decode(const frame_plan& frame, std::span<const std::byte> bytes, u32 tile) {
    const fault cause = engine::cpu::decode_alone(frame, buffers(bytes), tile, box, arena.get());
    if (cause != fault::none) {
      std::ranges::fill(values, std::byte{});
      std::ranges::fill(validity, std::byte{});
    }
    return cause;
  }
};

/// Calls `work(worker, index)` for each index below `count`. Each thread has a worker from `make`.
template <class Make, class Work>
void for_each_visit(const frame_plan& frame, u64 count, u32 threads, const Make& make,
                    const Work& work) {
  constexpr u64 bytes_per_thread = 128 << 10;
  constexpr u64 memory_for_all = 256 << 20;
  const u64 worthwhile = lesser(count, count * frame.largest_tile_bytes / bytes_per_thread);
  const u64 affordable = memory_for_all / (u64{frame.stream_arena} + frame.tile_room);
  std::atomic<u64> next = 0;
  run_workers(thread_count(threads, lesser(worthwhile, affordable)), [&](u32) {
    const auto worker = make();
    const rounding_to_nearest rounding;
    for (u64 index = next++; index < count; index = next++) {
      watch::check();
      work(*worker, index);
    }
  });
}

inline fault header_fault(const frame_plan& frame, std::span<const std::byte> bytes) {
  return engine::cpu::check_header(frame, {bytes.data(), bytes.size(), nullptr, nullptr, nullptr});
}

}  // namespace warppack::windowing
