// Runs a grid of GPU threads as fibers on the calling thread.
//
// A fiber runs until it reaches a collective or a wait, and then any ready fiber of any resident
// block may follow, so code that leans on lockstep or on the order of blocks goes wrong here.
#pragma once

#include <functional>
#include <source_location>
#include <stdexcept>

#include "warppack/core/integer.hpp"

namespace warppack::fibers {

/// A divergent collective, a deadlock, or a launch that a GPU would refuse.
struct launch_failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct launch_config {
  u32 blocks = 1;
  u32 threads = 32;  ///< In a block, which is `height` by `depth` rows of them.
  u32 height = 1;
  u32 depth = 1;
  u32 shared_bytes = 0;
  u32 shared_limit = 64 << 10;
  u32 resident_blocks = 3;
  u64 seed = 1;  ///< Decides the interleaving.
};

void launch(const launch_config& config, const std::function<void()>& kernel);

// What follows is for the running fiber.

struct thread_identity {
  u32 thread;
  u32 block;
  const launch_config* config;
  std::byte* shared_memory;
};

const thread_identity& self();

/// Waits for the warp's other lanes, and returns the 32 values that they all passed.
const u64* exchange_in_warp(u64 value, const std::source_location& site);

/// The same, returning their sum.
u32 sum_in_warp(u32 value, const std::source_location& site);

/// Waits until `threads` of the block are at this barrier, and returns whether all passed true.
bool meet_in_block(u32 barrier, u32 threads, bool vote, const std::source_location& site);

/// Lets others run. `waiting` says that this fiber cannot go on until one of them acts.
void yield(bool waiting);

/// The copy happens only at the same thread's `complete_copies`.
void defer_copy(std::byte* to, const std::byte* from, u32 bytes);
void complete_copies();

}  // namespace warppack::fibers
