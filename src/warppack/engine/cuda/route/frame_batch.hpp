// Many frames as the work of one launch for each kernel that they would run alone. Host arithmetic
// only.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "warppack/engine/cuda/kernels/kernel_job.hpp"
#include "warppack/engine/cuda/route/route.hpp"
#include "warppack/engine/cuda/route/traits.hpp"

namespace warppack::engine::cuda {

/// Places in the batch's memory. Frames with the same header share a plan, which for a `frame_plan`
/// is all before its operations, and then its header or its `warp_plan`. Those that share a route
/// share operations.
struct listed_plan {
  u64 plan_at;
  u64 operations_at;
};

struct listed_frame {
  listed_plan places;
  decode_buffers buffers;
  u64 number;  ///< In the caller's order.
};

/// A kernel's argument. A frame has a task for each tile, or one if it has none.
struct frame_list {
  const std::byte* memory;
  const listed_frame* frames;
  const u64* first_tasks;  ///< Of each frame.
  u32 count;
  u64 tasks;
  status* outcomes;
  arena_place arena;
};

struct batch_launch {
  kernel_choice kernel;
  launch_shape shape;
  frame_list list;
};

/// All that running a batch takes, once its memory is filled.
struct batch_launches {
  std::vector<batch_launch> each;
  std::span<status> outcomes;
};

class frame_batch {
 public:
  explicit frame_batch(device_limits device) : device_(device) {}

  /// `frame` must last until `lay_out`.
  void add(const frame_plan& frame, const decode_buffers& buffers);

  /// The device memory that it needs, aligned to 16.
  u64 bytes() const;

  /// Returns what must be copied to the start of `memory` before `launches` run.
  std::span<const std::byte> lay_out(std::byte* memory, batch_launches& launches);

 private:
  /// The frames of one launch, and the most that any of them needs.
  struct group {
    kernel_choice kernel;
    launch_shape shape;
    u64 arena_bytes = 0;
    u64 tasks = 0;
    std::vector<listed_frame> frames = {};
    std::vector<u64> first_tasks = {};

    launch_shape whole_shape() const;
  };

  struct routed_plan {
    listed_plan places;
    std::size_t group;
  };

  struct shared_route {
    u64 operations_at;
    std::size_t group;
    bool has_short_offsets;
    tile_kinds kinds;
    std::array<plan, format::max_pipelines + 1> plans;
  };

  struct known_plans {
    std::unordered_map<std::string_view, routed_plan> by_header;
    std::unordered_map<route_key, shared_route, route_key::hash> routes;
  };

  shared_route route_new(const frame_plan& frame, const request& asked);
  routed_plan list_new(const frame_plan& frame, const request& asked, known_plans& known);
  u64 append(std::span<const std::byte> bytes);

  device_limits device_;
  u64 frames_ = 0;
  std::vector<group> groups_;
  known_plans known_[2][2];  ///< For each way that the two buffers may be aligned.
  std::vector<std::byte> image_;
};

}  // namespace warppack::engine::cuda
