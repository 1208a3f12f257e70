// Many frames as the work of one launch for each class of kernel. Host arithmetic only.
#pragma once

#include <vector>

#include "warppack/engine/cuda/light/frame.hpp"
#include "warppack/engine/cuda/route/route.hpp"

namespace warppack::engine::cuda {

/// A kernel's argument. A frame has a task for each tile, or one if it has none.
template <class Job>
struct job_list {
  const Job* jobs;
  const u64* first_tasks;  ///< Of each job.
  u32 count;
  u64 tasks;
};

/// All that running a batch takes, once its memory is filled.
struct batch_launches {
  job_list<light_job> light;
  job_list<decode_job> heavy;
  launch_shape heavy_shape;
  std::span<status> outcomes;  ///< Of each frame, in the caller's order.
};

class frame_batch {
 public:
  explicit frame_batch(device_limits device) : device_(device) {}

  void add(const frame_plan& frame, const decode_buffers& buffers);

  /// The device memory that it needs, aligned to 16.
  u64 bytes() const;

  /// Returns what must be copied to the start of `memory` before `launches` run.
  std::vector<std::byte> lay_out(std::byte* memory, batch_launches& launches);

 private:
  template <class Job>
  struct listed {
    std::vector<Job> jobs;
    std::vector<u64> first_tasks;
    std::vector<u32> frames;  ///< The number of each in the batch.
    u64 tasks = 0;

    void add(const Job& job, u32 frame, u64 tiles);
    u64 bytes() const;
    job_list<Job> write(status* outcomes, const std::byte* memory, std::vector<std::byte>& image);
  };

  u32 heavy_blocks() const;

  device_limits device_;
  u32 frames_ = 0;
  listed<light_job> light_;
  listed<decode_job> heavy_;
  // The most that any heavy frame needs for a block, and the workspace that they would get alone.
  u32 shared_bytes_ = 0;
  u32 arena_bytes_ = 0;
  u64 arena_budget_ = 0;
};

}  // namespace warppack::engine::cuda
