// How gathers from a frame and scatters into one are launched, and how they use their workspace.
// Host arithmetic only.
#pragma once

#include <optional>

#include "warppack/engine/cuda/route/route.hpp"
#include "warppack/engine/tile.hpp"
#include "warppack/gather/geometry/calls.hpp"

namespace warppack::windowing {

/// A tile that some window meets, and the touch that ends its list.
struct alignas(16) visit {
  u32 tile;
  u32 touch;
  engine::index_entry entry;
};

/// A box that goes from a decoded tile to the batch, in the widest units that its rows allow. One
/// thread works this out, rather than all who move it. A share that is no such box has no units.
struct alignas(16) piece {
  /// In units: from a row's end to the next row, and what a new slab skips beyond that.
  struct gaps {
    u32 row;
    u32 slab;
  };

  u64 in_batch;  ///< In bytes, as is the next.
  u32 in_tile;
  u32 units;
  u32 by_row;   ///< 2^31 over a row's units, rounded up. It may be 0 if there is one row.
  u32 by_slab;  ///< The same for a slab's rows.
  gaps tile_gaps;
  gaps batch_gaps;
  u16 rows;
  u8 unit_shift;
  u32 next;  ///< In its tile's list: a touch plus 1, or 0 at the end.

  WARPPACK_HOST_DEVICE u32 bytes() const { return units << unit_shift; }

  WARPPACK_HOST_DEVICE u32 offset_of(u32 unit, gaps skipped) const {
    const u32 row = multiply_high(2 * unit, by_row);
    return unit + row * skipped.row + multiply_high(2 * row, by_slab) * skipped.slab;
  }
};

/// Waiting blocks poll one of these, so each has a cache line to itself.
struct list_counters {
  alignas(128) u32 next_share;
  alignas(128) u64 shares_done;
  alignas(128) u32 visits;
  alignas(128) u64 next_tile;
};

/// For each tile, a list of its touches. A head is a touch plus 1, or 0.
struct touch_lists {
  list_counters* counters;
  u32* heads;
  piece* links;
  visit* visits;
};

/// Each block decodes into slots of its own. A slot's validity has the same offset in elements.
struct tile_slots {
  std::byte* values;
  std::byte* validity;
  u32 elements;  ///< From one slot to the next.

  static u32 elements_for(const frame_plan& frame) {
    return format::padded(frame.tiling.tile_elements);
  }
};

/// What a block knows of its tile beyond the coder's state, which follows this in shared memory.
struct alignas(16) visit_state {
  array_part part;
  u32 tile;
  u32 ticket;
  u32 head;
};

/// A tile that a gathering block has opened.
struct opened_tile {
  static constexpr u32 kept_pieces = 3;

  piece pieces[kept_pieces];  ///< The start of its list.
  u64 origin;                 ///< Where it is decoded.
  u32 tile;
  u32 head;
  bool is_in_place;  ///< It is decoded in the batch, as its last piece.
};

/// A gather opens its next tile while it hands out the last. The coder's state follows.
struct gather_state {
  static constexpr u32 wanted_parts = 1024;

  opened_tile turns[2];
  visit upcoming;
  u32 wanted[wanted_parts / 32];  ///< A bit for each part of the tile that a window needs.
};

/// A tile that has no place in the new frame yet. With a size of 0 it has failed.
struct staged_tile {
  u64 sum;
  u32 size;
  u32 pipeline;

  /// An old tile. Its checksum is carried over unverified, so damage stays as plain as it was.
  WARPPACK_HOST_DEVICE static staged_tile of(const engine::index_entry& old, u64 tile,
                                             format::checksum_kind kind) {
    return {old.checksum - old.place.checksum_seed(tile, kind), old.size(), old.place.pipeline};
  }
};

/// Takes consecutive parts of a workspace, or with a null one only counts them.
class carver {
 public:
  static constexpr u32 alignment = alignof(list_counters);

  explicit carver(std::byte* memory) : memory_(memory) {
    taken_ = (0 - reinterpret_cast<std::uintptr_t>(memory)) % alignment;
    start_ = taken_;
  }

  template <class T>
  T* take(u64 count) {
    T* const first = memory_ == nullptr ? nullptr : reinterpret_cast<T*>(memory_ + taken_);
    taken_ += align_up<alignment>(count * sizeof(T));
    return first;
  }

  u64 taken() const { return taken_ - start_; }
  /// Whatever the workspace's address.
  u64 needed() const { return taken() + alignment - 1; }

 private:
  std::byte* memory_;
  u64 taken_;
  u64 start_;
};

tile_slots take_slots(carver& memory, const frame_plan& frame, u64 count);

struct frame_launch {
  engine::cuda::launch_shape shape;
  /// Each touch of a gather has a block to itself. Sorting them would then only add to the wait.
  bool skips_lists;
  u64 workspace_bytes;
  u64 zeroed_bytes;  ///< From `lists.counters` on.
  touch_lists lists;
  tile_slots slots;
  std::byte* arenas;
  // For a scatter:
  u64* progress;
  u32* stamps;
  staged_tile* staged;
  std::byte* staged_bytes;
};

engine::cuda::route route_gather(const frame_plan& frame, const frame_windows& where,
                                 bool frame_is_aligned, engine::cuda::device_limits device);

/// A scatter decodes and encodes in the same block, and in the same memory.
struct scatter_routes {
  engine::cuda::route decoding;
  engine::cuda::route encoding;

  /// `rewriting` is the frame's plan with only the pipelines that a new tile may take.
  scatter_routes(const frame_plan& frame, const frame_plan& rewriting, const frame_windows& where,
                 bool frame_is_aligned, engine::cuda::device_limits device);

  u64 arena_bytes() const { return greater(decoding.arena_bytes, encoding.arena_bytes); }
};

/// Without a workspace these give the size for full speed. With a smaller one they use fewer
/// blocks, and throw a usage error if not even one fits.
frame_launch plan_gather(const engine::cuda::route& found, const frame_windows& where,
                         std::optional<std::span<std::byte>> workspace = {});
frame_launch plan_scatter(const scatter_routes& routes, const frame_windows& where,
                          std::optional<std::span<std::byte>> workspace = {});

// Enough wherever the frame lies.
u64 gather_workspace_bytes(const frame_plan& frame, const frame_windows& where,
                           engine::cuda::device_limits device);
u64 scatter_workspace_bytes(const frame_plan& frame, const frame_windows& where,
                            engine::cuda::device_limits device);

}  // namespace warppack::windowing
