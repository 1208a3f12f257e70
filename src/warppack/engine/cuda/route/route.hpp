// How a plan runs on a GPU: which kernel, with what blocks, and where each stream lies. Every call
// that codes a frame's tiles asks `find_route`. Host arithmetic only.
#pragma once

#include <string_view>
#include <utility>

#include "warppack/engine/cuda/route/tuning.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::engine::cuda {

enum class kernel_class : u8 {
  interpreted,  ///< Any plan, segment by segment.
  light,        ///< Only light codecs: a warp to each tile, or for encoding a smaller interpreter.
  mixed,        ///< For decoding: a warp to each tile that allows it, and a block to the others.
  matching,     ///< For encoding: the interpreter with only what text needs.
  hot,          ///< An entry of the hot list.
};

std::string_view to_string(kernel_class kernel);

/// The policies of tile_view.cuh, fastest first.
enum class access_kind : u8 { linear, pitched, general };

/// All that tells one kernel from another.
struct kernel_choice {
  kernel_class kind = kernel_class::interpreted;
  u8 entry = 0;            ///< In the hot list.
  dtype type = dtype::u8;  ///< Stands for all that share the kernel.
  access_kind access = access_kind::general;

  bool operator==(const kernel_choice&) const = default;
};

enum class task : u8 {
  encode,
  survey,
  decode,
  gather,  ///< Decoding into slots.
  // These run the interpreter, on slots, inside another kernel that has blocks of `max_warps`.
  embedded_encode,
  embedded_decode,
};

struct request {
  task what;
  bool frame_is_aligned = true;  ///< To 16 bytes, as are the values.
  bool values_are_aligned = true;
  u64 touches = 0;        ///< Of a gather.
  u32 other_shared = 0;   ///< What the kernel keeps in shared memory before the coder's state.
  u32 shared_budget = 0;  ///< For an embedded coder. Only its scratch may pass this.
  pipeline_set pipelines = all_pipelines;  ///< Those that tiles may have.
  bool is_in_batch = false;
  bool are_touches_apart = false;  ///< So few share a tile that each may decode it.
  u64 touch_runs = 0;  ///< The most runs of a `run_coder` that one wants, if it is a `piece`.
};

/// What decodes a tile of a mixed frame. The streamed kinds come last.
enum class tile_kind : u8 { for_block, light, solo, streamed };

/// `unit_bytes` is what the streamed pipeline has for each symbol.
WARPPACK_HOST_DEVICE constexpr tile_kind streamed_kind(u32 unit_bytes, access_kind access) {
  const u32 of_unit = unit_bytes / 2 - unit_bytes / 8;
  return static_cast<tile_kind>(static_cast<u32>(tile_kind::streamed) + 3 * of_unit +
                                static_cast<u32>(access));
}

struct tile_kinds {
  tile_kind of_pipeline[format::max_pipelines + 1] = {};
};

template <class Buffers>
request request_for(task what, const Buffers& buffers) {
  return {what, is_aligned(buffers.frame, 16), is_aligned(buffers.values, 16)};
}

/// A gather's launch for the tiles that have only the mixed decoder's solo codec.
struct solo_route {
  pipeline_set pipelines;
  u32 threads;
  u32 symbols_at;  ///< In shared memory, after the state and the codec's scratch.
  u32 shared_bytes;
};

struct route {
  kernel_choice kernel;
  launch_shape shape;
  u32 most_blocks;    ///< What `shape` would have for any number of tiles.
  u64 arena_bytes;    ///< Each block's part of the workspace.
  u32 parking_bytes;  ///< The end of an encoder's arena; see parking.cuh.
  bool uses_aligned_values;
  bool reads_by_warps;  ///< A gather gives each touch to a `run_reader`, and needs no workspace.
  tile_kinds kinds;     ///< Of a mixed frame.
  pipeline_set lights;  ///< Those that a gather leaves to a launch of their own.
  solo_route solo;
  frame_plan plan;  ///< With its streams placed.

  u64 workspace_bytes() const { return shape.blocks * arena_bytes; }

  /// If the arenas would take more than `bytes`, it does without parking, and then with fewer
  /// blocks, but one at least.
  void shrink_to(u64 bytes) {
    if (workspace_bytes() > bytes) arena_bytes -= std::exchange(parking_bytes, 0);
    if (workspace_bytes() > bytes) {
      shape.blocks = static_cast<u32>(greater<u64>(bytes / arena_bytes, 1));
    }
  }
};

route find_route(const frame_plan& frame, const request& asked, device_limits device);

/// The card that routes are shown for, where there may be none.
inline constexpr device_limits reference_device{132, 227 << 10, 90};

/// Enough blocks to fill the device, for a kernel whose blocks loop over `tasks`.
u32 resident_blocks(u64 tasks, u32 threads, u32 shared_bytes, device_limits device);

}  // namespace warppack::engine::cuda
