// Putting a frame together from runs of tiles that threads have coded.
#pragma once

#include <condition_variable>
#include <mutex>

#include "warppack/engine/cpu/tile_runs.hpp"
#include "warppack/engine/job.hpp"

namespace warppack::engine::cpu {

struct encoded_tile {
  u32 pipeline;
  u32 size;
};

class frame_assembly {
 public:
  frame_assembly(const frame_plan& frame, const encode_buffers& buffers)
      : frame_(frame), buffers_(buffers), end_(frame.first_tile_at) {}

  /// Waits until all earlier runs have their place. `bytes` has the run's tiles, end to end.
  void add(tile_run run, const encoded_tile* tiles, const std::byte* bytes);

  /// Writes the header, once all threads are done and the shared tables are there.
  compress_result finish() const;

 private:
  u64 place(tile_run run, u64 bytes);

  const frame_plan& frame_;
  const encode_buffers& buffers_;
  std::mutex mutex_;
  std::condition_variable turn_;
  u64 next_tile_ = 0;
  u64 end_;
};

}  // namespace warppack::engine::cpu
