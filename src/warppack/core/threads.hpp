#pragma once

#include <functional>

#include "warppack/core/integer.hpp"

namespace warppack {

/// `requested`, or one for each core if that is 0; but no more than `most`, and at least one.
u32 thread_count(u32 requested, u64 most);

/// Runs `work(0)` on the calling thread, and workers 1 to `count` - 1 on threads of the process's
/// pool that are free before that returns. So workers should draw tasks from a common counter.
/// When all have ended, it throws the first exception of any.
void run_workers(u32 count, const std::function<void(u32)>& work);

/// Calls `work` for each task below `count`, on up to `threads` threads, until one throws.
void for_each_task(u64 count, u32 threads, const std::function<void(u64)>& work);

}  // namespace warppack
