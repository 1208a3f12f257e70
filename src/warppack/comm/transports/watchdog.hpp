// Notices a transfer that stays on a stream for too long, even in a graph that the user replays and
// waits for by other means.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "warppack/core/integer.hpp"
#include "warppack/core/memory_resource.hpp"

namespace warppack::comm {

class watchdog {
 public:
  /// `give_up` runs at most once, on a thread of its own, which the destructor waits for.
  watchdog(const std::atomic<std::chrono::milliseconds>& timeout, std::function<void()> give_up);
  watchdog(const watchdog&) = delete;
  watchdog& operator=(const watchdog&) = delete;
  ~watchdog();

  /// These go around each transfer. No two transfers may run at once.
  void mark_begun(cuda_stream stream) const { mark(begun, stream); }
  void mark_ended(cuda_stream stream) const { mark(idle, stream); }

  /// Gives up now.
  void trip() { tell(is_tripped_); }
  /// A word that kernels can read. It turns from 0 to 1 before `give_up` runs.
  const u32* gave_up() const { return &words_->gave_up; }

 private:
  /// The GPU writes the first two. The thread turns `begun` into `seen`, and times how long that
  /// stays.
  enum state : u32 { idle, begun, seen };

  struct shared_words {
    u32 state = idle;
    u32 gave_up = 0;
  };

  void mark(state next, cuda_stream stream) const;
  void tell(bool& flag);
  /// Returns whether to give up.
  bool watch(const std::atomic<std::chrono::milliseconds>& timeout);

  buffer pinned_;
  shared_words* words_;
  std::mutex lock_;
  std::condition_variable told_;
  bool is_tripped_ = false;
  bool is_dismissed_ = false;
  std::thread thread_;
};

}  // namespace warppack::comm
