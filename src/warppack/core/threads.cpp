#include "warppack/core/threads.hpp"

#include <pthread.h>

#include <atomic>
#include <system_error>
#include <thread>

#include "warppack/core/job_board.hpp"
#include "warppack/core/watch.hpp"

namespace warppack {
namespace {

/// As many threads as the largest call has asked for. They wait for jobs until the process ends.
class thread_pool {
 public:
  /// A forked child has none of the threads, and may have their lock held, so it starts anew.
  static thread_pool& of_process() {
    static thread_pool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { pool = new thread_pool; });
      return new thread_pool;
    }();
    return *pool;
  }

  void run(u32 count, const std::function<void(u32)>& work) {
    grow_to(count - 1);
    board_.run(count, work);
  }

 private:
  void grow_to(u32 wanted) try {
    for (const auto lock = board_.lock(); threads_ < wanted; ++threads_) {
      std::thread([this] {
        for (auto own = board_.lock();;) board_.help_or_wait(own);
      }).detach();
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
  }

  job_board board_;
  u32 threads_ = 0;
};

}  // namespace

u32 thread_count(u32 requested, u64 most) {
  if (most <= 1) return 1;
  const u32 wanted = requested != 0 ? requested : std::thread::hardware_concurrency();
  return static_cast<u32>(lesser<u64>(greater(wanted, 1U), most));
}

void run_workers(u32 count, const std::function<void(u32)>& work) {
  if (count <= 1) return work(0);
  if (job_board* const own = job_board::of_thread()) return own->run(count, work);
  thread_pool::of_process().run(count, work);
}

void for_each_task(u64 count, u32 threads, const std::function<void(u64)>& work) {
  std::atomic<u64> next = 0;
  run_workers(thread_count(threads, count), [&](u32) {
    try {
      for (u64 task = next++; task < count; task = next++) {
        watch::check();
        work(task);
      }
    } catch (...) {
      next = count;
      throw;
    }
  });
}

}  // namespace warppack
