// Where a thread offers a share of its work to others that have none.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

#include "warppack/core/integer.hpp"

namespace warppack {

class job_board {
 public:
  using held_lock = std::unique_lock<std::mutex>;

  /// While it lives, this thread's `run_workers` asks the board's threads, and not the pool.
  class member {
   public:
    explicit member(job_board& board);
    member(const member&) = delete;
    member& operator=(const member&) = delete;
    ~member();

   private:
    job_board* before_;
  };

  /// Null unless the thread is a `member` of one.
  static job_board* of_thread();

  /// As `run_workers`.
  void run(u32 count, const std::function<void(u32)>& work);

  /// It may also guard whatever else the board's threads wait for.
  held_lock lock() { return held_lock(mutex_); }
  /// Runs a worker of the oldest job that wants one. If none does, it sleeps until there is a new
  /// job or a `wake`, or less long.
  void help_or_wait(held_lock& lock);
  void wake() { news_.notify_all(); }

 private:
  struct job;

  std::mutex mutex_;
  std::condition_variable news_;
  std::vector<job*> open_;
};

}  // namespace warppack
