// What the engine enqueues on in the place of a CUDA stream. Launches run at once.
#pragma once

#include <cstring>

#include "fibers/scheduler.hpp"
#include "warppack/engine/cuda/route/tuning.hpp"

namespace warppack::fibers {

/// With few multiprocessors, so that blocks loop over tiles.
inline constexpr engine::cuda::device_limits like_hopper{2, 227 << 10, 90};
inline constexpr engine::cuda::device_limits like_turing{2, 64 << 10, 75};

class queue {
 public:
  explicit queue(engine::cuda::device_limits limits) : limits_(limits) {}

  engine::cuda::device_limits limits() const { return limits_; }
  static void zero(void* memory, u64 bytes) { std::memset(memory, 0, bytes); }

  template <class Kernel>
  void launch(engine::cuda::launch_shape shape, const typename Kernel::job_type& job) {
    if (shape.threads > Kernel::max_threads) throw launch_failure("over the launch bounds");
    fibers::launch({.blocks = shape.blocks,
                    .threads = shape.threads,
                    .shared_bytes = shape.shared_bytes,
                    .shared_limit = limits_.shared_bytes,
                    .seed = ++launches_},
                   [&] { Kernel::run(job); });
  }

 private:
  engine::cuda::device_limits limits_;
  u64 launches_ = 0;
};

}  // namespace warppack::fibers
