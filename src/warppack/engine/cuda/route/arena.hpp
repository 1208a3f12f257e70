// Cutting a frame's plans into segments, and placing their streams. Two share memory unless some
// segment needs both.
#pragma once

#include <array>
#include <vector>

#include "warppack/codecs/codec.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::engine::cuda {

struct segment_terms {
  bool decodes;
  bool frame_is_aligned;
  bool has_aligned_runs;  ///< Each tile's values are a run of memory at a multiple of 16.
  bool loads_tiles;       ///< Roots are copied even if they could stay in the array.
  bool fuses_root;        ///< A root's chain runs within the segment before it, as its sink.
  /// Inputs and first ports count as revisited, as `known::spines` has it.
  bool shares_spines = false;
  bool sinks_in_place = false;  ///< A fused root needs no rows, since its codes are shared.
  bool tries_one = false;  ///< An encoder's tiles mostly do, so each pipeline loads as suits it.
};

struct arena_terms {
  u32 warps;
  u32 shared_start;       ///< What comes first in shared memory.
  bool shares_revisited;  ///< Those streams then go there whatever the budget, as scratch does.
  u32 shared_budget;      ///< The others go there as long as they fit.
  /// A plan whose revisited streams would pass the budget does not share them.
  bool keeps_to_budget = false;
};

struct arena_size {
  u64 shared_bytes;
  u64 workspace_bytes;
};

class arena_planner {
 public:
  /// `frame` must know whether it `has_short_offsets`.
  arena_planner(frame_plan& frame, segment_terms terms);

  /// Fills in the frame's places.
  arena_size lay_out(arena_terms terms);

  bool uses_aligned_values() const { return uses_aligned_values_; }
  /// The most that the stages with a limit have work for, or `max_warps` if none has one.
  u32 busy_warps() const { return busy_warps_; }

 private:
  /// Claims are granted in this order.
  enum class rank : u8 { root, validity, revisited, scratch, spine, side };

  /// Memory that the segments from `first` to `last` need.
  struct claim {
    u32 bytes;
    u32 warp_bytes;  ///< More for each warp, up to `busy_warps`.
    u8 busy_warps;
    u8 first;
    u8 last;
    rank order;
    bool is_scratch = false;
    bool is_pinned = false;       ///< It must last until the tile is written.
    bool is_overwritten = false;  ///< A later stream lies in it too.
    u8 last_whole = 255;          ///< Later segments need only its first `later_bytes`.
    u32 later_bytes = 0;
    memory in = memory::arena;
    u64 begin = 0;
    u64 end = 0;
  };

  static constexpr u16 no_claim = 0xffff;

  /// What an operation has claimed.
  struct claimed {
    u16 input = no_claim;
    u16 staging = no_claim;
    u16 temporary = no_claim;
    u16 scratch = no_claim;
  };

  void cut_into_segments();
  void even_out_roots();
  bool may_stay_in_array(const operation& root);
  void add_plan(plan chosen, bool copies_root);
  void add_tree(u32 first, u32 count, u16 root, bool is_validity);
  void add_port(u32 index, u32 head, u32 port, u8 time, rank order);
  u16 add(claim wanted);
  static void grant(std::span<claim> claims, arena_terms terms, arena_size& most);
  place place_of(u16 number) const;

  frame_plan& frame_;
  segment_terms terms_;
  std::array<const codecs::codec*, max_operations> codecs_;
  std::array<codecs::needs, max_operations> needs_;
  std::array<claimed, max_operations> claimed_;
  std::vector<claim> claims_;
  std::array<u16, format::max_pipelines + 2> first_claims_{};  ///< Of each plan.
  bool uses_aligned_values_ = false;
  u32 busy_warps_ = 0;
};

}  // namespace warppack::engine::cuda
