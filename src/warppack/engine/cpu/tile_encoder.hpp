#pragma once

#include <array>
#include <vector>

#include "warppack/core/host_bytes.hpp"
#include "warppack/engine/cpu/frame_assembly.hpp"
#include "warppack/engine/search.hpp"
#include "warppack/engine/tile.hpp"

namespace warppack::engine::cpu {

/// One thread's means of encoding tiles.
class tile_encoder {
 public:
  tile_encoder(const frame_plan& frame, const encode_buffers& buffers);

  /// Adds the tile to the counters of every stage that has a shared table.
  void survey(u64 tile, u64* counters);

  /// The size that a tile would have, going by the trial's sample.
  u32 run_trial(trial own);

  /// Writes the tile to `out`, which has `frame.tile_room` bytes.
  encoded_tile encode(u64 tile, const region* regions, std::byte* out);
  /// The same for values that lie where `box` says, trying every pipeline.
  encoded_tile encode(const format::tile_box& box, std::byte* out);

 private:
  /// Of `box_`.
  void load();
  encoded_tile encode_best(search among, std::byte* out);
  /// Returns the tile's size or `refused`. `encode_stage(operation, step, offset)` returns that of
  /// its section.
  template <class EncodeStage>
  u32 run_stages(plan chosen, EncodeStage encode_stage);
  u32 run(plan chosen, std::byte* out);

  const frame_plan* frame_;
  encode_buffers buffers_;
  host_bytes arena_;
  host_bytes trial_;
  format::tile_box box_{};
  std::byte* values_ = nullptr;
  std::array<stage_extent, max_operations> stages_{};  ///< Of the last run.
};

}  // namespace warppack::engine::cpu
