#include "warppack/gather/kernels/workspace.hpp"

#include "warppack/core/error.hpp"
#include "warppack/engine/cuda/coders/layouts.hpp"

namespace warppack::windowing {
namespace {

using engine::cuda::device_limits;
using engine::cuda::launch_shape;
using engine::cuda::task;

/// A window that is outside takes a visit too.
u64 most_visits(const frame_plan& frame, const frame_windows& where) {
  return lesser<u64>(where.touches.count, frame.tiling.tile_count + where.set.count);
}

/// A tile's touches can each decode it for less than one block takes, if they are few.
bool are_touches_apart(const frame_plan& frame, const frame_windows& where) {
  constexpr double most_for_a_tile = 1.5;
  const window_set& set = where.set;
  auto expected = static_cast<double>(set.count);
  for (u32 axis = 0; axis < set.rank; ++axis) {
    const u32 side = where.touches.grid.tile[axis];
    expected *= lesser<double>(static_cast<double>(set.extents[axis] + side - 1) / side,
                               where.touches.most_along[axis]);
  }
  return expected <= most_for_a_tile * static_cast<double>(frame.tiling.tile_count);
}

/// 0 unless every touch's share, without its padding, is a `piece`.
u64 most_runs_of_touch(const frame_windows& where) {
  const window_set& set = where.set;
  if (set.rank > 3 || set.elements == 0 || set.elements * set.element_bytes >> 32 != 0) return 0;
  const auto along = [&](u32 axis) {
    return lesser<u64>(set.extents[axis], where.touches.grid.tile[axis]);
  };
  return along(2) * along(1) * (ceil_div<u64>(along(0) - 1, engine::cuda::run_length) + 1);
}

frame_launch lay_out(const frame_plan& frame, const frame_windows& where, launch_shape shape,
                     u64 arena_bytes, bool scatters, std::byte* workspace) {
  const u64 tiles = frame.tiling.tile_count;
  const u64 blocks = shape.blocks;
  carver memory(workspace);
  frame_launch made{};
  made.shape = shape;
  made.skips_lists = !scatters && where.touches.count <= blocks;
  made.lists.counters = memory.take<list_counters>(1);
  made.lists.heads = memory.take<u32>(tiles);
  made.progress = memory.take<u64>(scatters ? tiles : 0);
  made.zeroed_bytes = memory.taken();
  made.lists.links = memory.take<piece>(where.touches.count);
  made.lists.visits = memory.take<visit>(made.skips_lists ? 0 : most_visits(frame, where));
  made.slots = take_slots(memory, frame, blocks * (scatters && frame.has_bound ? 2 : 1));
  made.arenas = memory.take<std::byte>(blocks * arena_bytes);
  if (scatters) {
    const u64 rewritten = lesser<u64>(where.touches.count, tiles);
    made.stamps = memory.take<u32>(blocks * made.slots.elements);
    made.staged = memory.take<staged_tile>(rewritten);
    made.staged_bytes = memory.take<std::byte>(rewritten * frame.largest_tile_bytes);
  }
  made.workspace_bytes = memory.needed();
  return made;
}

frame_launch fit_launch(const frame_plan& frame, const frame_windows& where, launch_shape shape,
                        u64 arena_bytes, bool scatters,
                        std::optional<std::span<std::byte>> workspace) {
  for (u32& blocks = shape.blocks;; blocks -= ceil_div(blocks, 8U)) {
    const frame_launch counted = lay_out(frame, where, shape, arena_bytes, scatters, nullptr);
    if (!workspace) return counted;
    if (counted.workspace_bytes <= workspace->size()) {
      return lay_out(frame, where, shape, arena_bytes, scatters, workspace->data());
    }
    if (blocks == 1) {
      throw error(error_kind::usage, "the workspace has ", workspace->size(),
                  " bytes, and this call needs at least ", counted.workspace_bytes);
    }
  }
}

engine::cuda::route route_rewriter(const frame_plan& frame, task what, const frame_windows& where,
                                   bool frame_is_aligned, device_limits device) {
  const auto tuned = engine::cuda::tuning_for(device.architecture);
  auto found = find_route(
      frame,
      {.what = what,
       .frame_is_aligned = frame_is_aligned,
       .touches = most_visits(frame, where),
       .other_shared = sizeof(visit_state),
       .shared_budget = device.shared_bytes / tuned.rewriter - tuned.reserved_shared_bytes},
      device);
  found.shape.blocks = lesser(found.shape.blocks, tuned.rewriter * device.multiprocessors);
  return found;
}

}  // namespace

tile_slots take_slots(carver& memory, const frame_plan& frame, u64 count) {
  const u32 elements = tile_slots::elements_for(frame);
  return {memory.take<std::byte>(count * elements * size_of(frame.type)),
          memory.take<std::byte>(frame.nullable ? count * elements : 0), elements};
}

engine::cuda::route route_gather(const frame_plan& frame, const frame_windows& where,
                                 bool frame_is_aligned, device_limits device) {
  return find_route(frame,
                    {.what = task::gather,
                     .frame_is_aligned = frame_is_aligned,
                     .touches = where.touches.count,
                     .other_shared = sizeof(gather_state),
                     .are_touches_apart = are_touches_apart(frame, where),
                     .touch_runs = most_runs_of_touch(where)},
                    device);
}

frame_launch plan_gather(const engine::cuda::route& found, const frame_windows& where,
                         std::optional<std::span<std::byte>> workspace) {
  return fit_launch(found.plan, where, found.shape, found.arena_bytes, false, workspace);
}

u64 gather_workspace_bytes(const frame_plan& frame, const frame_windows& where,
                           device_limits device) {
  u64 most = 0;
  for (const bool frame_is_aligned : {true, false}) {
    const auto found = route_gather(frame, where, frame_is_aligned, device);
    if (found.kernel.kind == engine::cuda::kernel_class::light || found.reads_by_warps) continue;
    most = greater(most, plan_gather(found, where).workspace_bytes);
  }
  return most;
}

scatter_routes::scatter_routes(const frame_plan& frame, const frame_plan& rewriting,
                               const frame_windows& where, bool frame_is_aligned,
                               device_limits device)
    : decoding(route_rewriter(frame, task::embedded_decode, where, frame_is_aligned, device)),
      encoding(route_rewriter(rewriting, task::embedded_encode, where, true, device)) {}

frame_launch plan_scatter(const scatter_routes& routes, const frame_windows& where,
                          std::optional<std::span<std::byte>> workspace) {
  const launch_shape decoding = routes.decoding.shape;
  const launch_shape encoding = routes.encoding.shape;
  const launch_shape both{lesser(decoding.blocks, encoding.blocks), decoding.threads,
                          greater(decoding.shared_bytes, encoding.shared_bytes)};
  return fit_launch(routes.decoding.plan, where, both, routes.arena_bytes(), true, workspace);
}

u64 scatter_workspace_bytes(const frame_plan& frame, const frame_windows& where,
                            device_limits device) {
  const rewriting_plan rewriting(frame);
  const auto needed = [&](bool frame_is_aligned) {
    return plan_scatter({frame, rewriting, where, frame_is_aligned, device}, where).workspace_bytes;
  };
  return greater(needed(true), needed(false));
}

}  // namespace warppack::windowing
