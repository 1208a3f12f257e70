// Progress and cancellation of long calls.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>

#include "warppack/core/integer.hpp"

namespace warppack {

/// While it lives, the waiting calls of the thread that made it tell `listener` now and then, on
/// that thread, how many bytes of values they have coded in all. If the listener throws, the call
/// stops its threads and throws the same. What it was writing to is then unspecified.
class watch {
 public:
  static constexpr std::chrono::milliseconds interval{50};

  explicit watch(std::function<void(u64 bytes)> listener);
  watch(const watch&) = delete;
  watch& operator=(const watch&) = delete;
  ~watch() = default;

  u64 bytes() const { return bytes_; }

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
