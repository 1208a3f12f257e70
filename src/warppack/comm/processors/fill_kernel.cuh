// Overwrites the result of a call that was aborted while it was on the stream.
#pragma once

#include "warppack/simt/machine.cuh"

namespace warppack::comm {

struct fill_job {
  const volatile u32* condition;  ///< In page-locked host memory.
  std::byte* to;
  u64 bytes;
  std::byte value;
};

/// It follows every call and nearly never has work, so it is one block that reads one word.
struct fill_kernel {
  using job_type = fill_job;
  static constexpr u32 max_threads = 256;
  static constexpr u32 min_blocks = 1;

  WARPPACK_DEVICE static void run(const fill_job& job) {
    const simt::block block;
    if (block.all(block.thread() != 0 || *job.condition == 0)) return;
    for (u64 at = block.thread(); at < job.bytes; at += max_threads) job.to[at] = job.value;
  }

  template <class Queue>
  static void enqueue(Queue& queue, const fill_job& job) {
    queue.template launch<fill_kernel>({1, max_threads, 0}, job);
  }
};

}  // namespace warppack::comm
