// What the routers of all kernel classes share: a request, and the arithmetic of fitting blocks on
// a device.
#pragma once

#include <algorithm>

#include "warppack/engine/cuda/route/arena.hpp"
#include "warppack/engine/cuda/route/matching.hpp"
#include "warppack/engine/cuda/route/route.hpp"

namespace warppack::engine::cuda {

class router {
 public:
  router(route& found, const request& asked, device_limits device);

 protected:
  static constexpr u32 max_warps = codecs::max_warps;
  static constexpr u32 warp_size = 32;
  static constexpr u32 max_grid = 0x7fffffff;
  static constexpr u32 all_of_it = ~0U;

  struct occupancy {
    arena_terms terms;
    u32 blocks;
  };

  static bool is_heavy(const operation& step) {
    return codecs::find(step.stage.codec)->kind == codecs::role::heavy;
  }

  static codecs::needs needs_of(const operation& step) {
    return codecs::find(step.stage.codec)->needs(step.stage);
  }

  template <u8... Ids>
  bool has_only_codecs_of(any_tree_of<Ids...>) const {
    return std::all_of(frame_.operations, frame_.operations + frame_.operation_count,
                       is_among<Ids...>);
  }

  occupancy interpreter_occupancy(arena_planner& planner) const;
  u32 encoding_blocks() const;
  bool chooses_by_sample() const;

  /// As many warps as registers and the revisited streams allow, and then as many other streams in
  /// shared memory as leave those.
  occupancy best_occupancy(arena_planner& planner, u32 shared_start, u32 full_blocks) const;

  /// Completes the route, if such a block fits the device.
  bool launch(u32 warps, arena_size size, u32 most_each = all_of_it);

  /// The same for a coder that parks, whose encoder gets room for `raw_tiles` unless they are huge.
  bool launch_parking(double raw_tiles, u32 warps, arena_size size, u32 most_each = all_of_it);

  u64 tasks() const;

  /// The blocks whose arenas stay within the limit, beside what an encoder zeroes.
  u64 affordable(u64 arena_bytes) const;

  u32 blocks_that_fit(u64 shared_bytes) const;
  u32 shared_for(u32 blocks) const;
  u32 most_stages() const;
  segment_terms segments(bool loads_tiles, bool fuses_root) const;
  bool has_aligned_runs() const;
  access_kind fastest_access() const;

  u32 tile_bytes() const { return frame_.tiling.tile_elements * size_of(frame_.type); }
  dtype word_type() const { return size_of(frame_.type) == 8 ? dtype::u64 : dtype::u32; }

  // NOLINTBEGIN(readability-identifier-naming): to each router these are its own members.
  route& found_;
  frame_plan& frame_;
  const request& asked_;
  device_limits device_;
  tuning tuned_;
  bool decodes_;
  bool has_slots_;
  u64 workspace_limit_ = u64{256} << 20;
  // NOLINTEND(readability-identifier-naming)
};

/// No kernel has more on a multiprocessor whose blocks loop over their tiles.
inline constexpr u32 looping_threads = 1024;

// These tell whether the frame suits a kernel of their class, and if so complete the route.

bool route_hot(const router& start);
/// Light or mixed. For a gather it may instead leave some pipelines to launches of their own.
bool route_by_warps(const router& start);

}  // namespace warppack::engine::cuda
