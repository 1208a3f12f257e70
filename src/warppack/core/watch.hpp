// Progress and cancellation of long calls.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>

#include "warppack/core/integer.hpp"

namespace warppack {

/// Reports the progress of long calls, and can cancel them.
///
/// While a watch exists, synchronous calls on the thread that created it call the listener
/// periodically, on that thread. If the listener throws, the call stops its threads and rethrows
/// the exception. The contents of the call's output are then unspecified.
class watch {
 public:
  /// The time between calls of the listener.
  static constexpr std::chrono::milliseconds interval{50};

  /// Starts watching. `listener` receives the total number of uncompressed bytes processed so far.
  explicit watch(std::function<void(u64 bytes)> listener);
  watch(const watch&) = delete;
  watch& operator=(const watch&) = delete;
  ~watch() = default;

  /// Returns the number of uncompressed bytes processed so far.
  u64 bytes() const { return bytes_; }

  /// @cond INTERNAL
  // For the library. These go by the calling thread's watch, and do nothing if it has none.

  /// Puts a thread under a watch, or none, while it works for that.
  class guest {
   public:
    explicit guest(watch* host);
    guest(const guest&) = delete;
    guest& operator=(const guest&) = delete;
    ~guest();

   private:
    watch* before_;
  };

  static watch* of_thread();
  static void count(u64 bytes);
  /// Whether this is the listener's thread.
  static bool is_listening();
  /// Calls the listener if it is time, and keeps what it throws.
  static void listen() noexcept;
  /// Listens, and throws what the listener has thrown.
  static void check();
  /// @endcond

 private:
  using clock = std::chrono::steady_clock;

  std::function<void(u64)> listener_;
  std::thread::id owner_ = std::this_thread::get_id();
  clock::time_point due_ = clock::now() + interval;
  std::atomic<u64> bytes_ = 0;
  std::atomic<bool> is_stopped_ = false;
  std::exception_ptr reason_;
  guest of_owner_{this};
};

}  // namespace warppack
