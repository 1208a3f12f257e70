// All that the collectives need of NCCL or MPI.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <thread>

#include "warppack/core/error.hpp"

namespace warppack::comm {

struct message {
  std::byte* data;
  u64 bytes;
  u32 peer;
};

/// A transfer starts after the processor's work so far, and runs beside its later work until that
/// is told to `finish` it. A lane holds one transfer at a time. Failures throw an I/O error.
class transport {
 public:
  static constexpr u32 lanes = 5;
  /// The lane of a transfer that nothing runs beside.
  static constexpr u32 alone = lanes - 1;

  explicit transport(std::chrono::milliseconds timeout) : timeout_(timeout) {}
  transport(const transport&) = delete;
  transport& operator=(const transport&) = delete;
  virtual ~transport() = default;

  virtual u32 rank() const = 0;
  virtual u32 size() const = 0;
  void set_timeout(std::chrono::milliseconds timeout) { timeout_ = timeout; }

  /// Messages between two ranks match in order. Only those of a send and a receive have a tag.
  virtual void exchange(u32 lane, std::span<const message> sends, std::span<const message> receives,
                        std::optional<u32> tag) = 0;
  virtual void allgather(u32 lane, const std::byte* from, std::byte* to, u64 bytes) = 0;
  virtual void broadcast(u32 lane, std::byte* data, u64 bytes, u32 root) = 0;
  virtual void finish(u32 lane) = 0;

  /// The tag of the message from `peer` that a receive of `tag` takes.
  virtual u32 match(u32 peer, u32 tag) = 0;

  /// Waits until the processor's work, and so all finished transfers, are done.
  virtual void wait() = 0;
  /// Gives up all transfers for good, and keeps `buffers` for as long as they may be touched.
  virtual void abort(std::shared_ptr<void> buffers) noexcept = 0;
  /// For `processor::fill_if`: a word that is set before the processor's work goes on past a
  /// transfer that was given up. Null if such a transfer makes its own call throw.
  virtual const u32* abort_flag() const { return nullptr; }

 protected:
  const std::atomic<std::chrono::milliseconds>& timeout() const { return timeout_; }

  error timed_out() const {
    return error(error_kind::io, "timed out after ", timeout_.load().count(),
                 " ms: another rank has stalled, or made a different call");
  }

  /// Calls `is_done` until it is true, and throws at the timeout.
  template <class Test>
  void poll(const Test& is_done) const {
    using namespace std::chrono;
    const auto start = steady_clock::now();
    while (!is_done()) {
      if (duration_cast<milliseconds>(steady_clock::now() - start) >= timeout_.load()) {
        throw timed_out();
      }
      std::this_thread::yield();
    }
  }

 private:
  std::atomic<std::chrono::milliseconds> timeout_;
};

}  // namespace warppack::comm
