#include "warppack/gather/kernels/workspace.hpp"

#include "warppack/codecs/ans/device_layout.hpp"
#include "warppack/core/error.hpp"

namespace warppack::windowing {
namespace {

using engine::cuda::device_limits;
using engine::cuda::kernel_class;
using engine::cuda::schedule;

constexpr u32 lanes_in_warp = 32;
constexpr u32 full_threads = codecs::max_warps * lanes_in_warp;
constexpr u32 resident_threads = 1024;
/// What CUDA adds to each block's. Blocks stride over the visits, so all should be resident.
constexpr u32 reserved_shared_bytes = 1024;

/// A window that is outside takes a visit too.
u64 most_visits(const frame_plan& frame, const frame_windows& where) {
  return lesser<u64>(where.touches.count, frame.tiling.tile_count + where.set.count);
}

frame_launch lay_out(const frame_plan& frame, const frame_windows& where, const schedule& chosen,
                     bool scatters, std::byte* workspace) {
  const u64 tiles = frame.tiling.tile_count;
  const u64 blocks = chosen.shape.blocks;
  carver memory(workspace);
  frame_launch made{};
  made.chosen = chosen;
  made.skips_lists = !scatters && where.touches.count <= blocks;
  made.lists.counters = memory.take<list_counters>(1);
  made.lists.heads = memory.take<u32>(tiles);
  made.progress = memory.take<u64>(scatters ? tiles : 0);
  made.zeroed_bytes = memory.taken();
  made.lists.links = memory.take<piece>(where.touches.count);
  made.lists.visits = memory.take<visit>(made.skips_lists ? 0 : most_visits(frame, where));
  made.slots = take_slots(memory, frame, blocks * (scatters && frame.has_bound ? 2 : 1));
  made.arenas = memory.take<std::byte>(chosen.workspace_bytes());
  if (scatters) {
    const u64 rewritten = lesser<u64>(where.touches.count, tiles);
    made.stamps = memory.take<u32>(blocks * made.slots.elements);
    made.staged = memory.take<staged_tile>(rewritten);
    made.staged_bytes = memory.take<std::byte>(rewritten * frame.largest_tile_bytes);
  }
  made.workspace_bytes = memory.needed();
  return made;
}

frame_launch fit_launch(const frame_plan& frame, const frame_windows& where, schedule chosen,
                        bool scatters, std::optional<std::span<std::byte>> workspace) {
  for (u32& blocks = chosen.shape.blocks;; blocks -= ceil_div(blocks, 8U)) {
    const frame_launch counted = lay_out(frame, where, chosen, scatters, nullptr);
    if (!workspace) return counted;
    if (counted.workspace_bytes <= workspace->size()) {
      return lay_out(frame, where, chosen, scatters, workspace->data());
    }
    if (blocks == 1) {
      throw error(error_kind::usage, "the workspace has ", workspace->size(),
                  " bytes, and this call needs at least ", counted.workspace_bytes);
    }
  }
}

device_limits after_gather_state(device_limits device) {
  return {device.multiprocessors, device.shared_bytes - u32{sizeof(gather_state)}};
}

}  // namespace

tile_slots take_slots(carver& memory, const frame_plan& frame, u64 count) {
  const u32 elements = tile_slots::elements_for(frame);
  return {memory.take<std::byte>(count * elements * size_of(frame.type)),
          memory.take<std::byte>(frame.nullable ? count * elements : 0), elements};
}

engine::cuda::arena_place decoding_arena(const frame_plan& frame, std::byte* arenas, u32 bytes) {
  if (bytes == 0) return {};
  // Light codecs write past their tile's end.
  return {arenas, bytes, !frame.nullable && !frame.has_light_codec};
}

frame_launch plan_gather(const frame_plan& frame, const frame_windows& where, bool frame_is_aligned,
                         device_limits device, std::optional<std::span<std::byte>> workspace) {
  schedule chosen = schedule_decode(frame, after_gather_state(device));
  const bool is_ans =
      chosen.kernel == kernel_class::ans || chosen.kernel == kernel_class::float_split_ans;
  auto& [blocks, threads, shared_bytes] = chosen.shape;
  if (chosen.kernel == kernel_class::interpreter || (is_ans && !frame_is_aligned)) {
    chosen = schedule_interpreted_decode(frame, after_gather_state(device));
  } else if (is_ans) {
    // With few tiles, more warps shorten all but the streams. With many, rings for absent warps
    // would halve the resident blocks.
    while (2 * threads <= full_threads && u64{where.touches.count} * 2 * threads <=
                                              u64{resident_threads} * device.multiprocessors) {
      threads *= 2;
    }
    shared_bytes -= (full_threads - threads) / lanes_in_warp * u32{sizeof(codecs::ans::word_ring)};
  }
  shared_bytes += sizeof(gather_state);
  const u64 touches = where.touches.count;
  blocks = resident_blocks(
      chosen.arena_bytes != 0 ? lesser<u64>(touches, blocks) : touches, threads,
      shared_bytes + reserved_shared_bytes,
      device_limits{device.multiprocessors, device.shared_bytes + reserved_shared_bytes});
  return fit_launch(frame, where, chosen, false, workspace);
}

u64 gather_workspace_bytes(const frame_plan& frame, const frame_windows& where,
                           device_limits device) {
  return greater(plan_gather(frame, where, true, device).workspace_bytes,
                 plan_gather(frame, where, false, device).workspace_bytes);
}

frame_launch plan_scatter(const frame_plan& frame, const frame_windows& where, device_limits device,
                          std::optional<std::span<std::byte>> workspace) {
  constexpr u32 threads = full_threads;
  const u32 fixed = u32{sizeof(visit_state) + sizeof(engine::cuda::tile_state)} +
                    greater(frame.encode_scratch, frame.decode_scratch);
  const u32 arena = greater(frame.staged_arena, frame.stream_arena);
  const bool fits = fixed + arena <= device.shared_bytes;
  const u32 shared_bytes = fits ? fixed + arena : fixed;
  const u32 blocks =
      lesser(resident_blocks(most_visits(frame, where), threads, shared_bytes, device),
             2 * device.multiprocessors);
  return fit_launch(frame, where,
                    {kernel_class::interpreter, {blocks, threads, shared_bytes}, fits ? 0 : arena},
                    true, workspace);
}

}  // namespace warppack::windowing
