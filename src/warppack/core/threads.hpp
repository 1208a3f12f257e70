#pragma once

#include <functional>

#include "warppack/core/integer.hpp"

namespace warppack {

/// `requested`, or one for each core if that is 0; but no more than `most`, and at least one.
u32 thread_count(u32 requested, u64 most);

/// Runs `work(worker)` for workers 0 to `count` - 1 at once, the first on the calling thread. If
/// the system runs out of threads fewer run, so workers should draw tasks from a common counter.
/// `work` must not throw.
void run_workers(u32 count, const std::function<void(u32)>& work);

}  // namespace warppack
