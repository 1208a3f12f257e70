#include "cli/in_order.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "warppack/core/threads.hpp"

namespace warppack::cli {
namespace {

class conveyor {
 public:
  explicit conveyor(const piece_steps& steps) : steps_(&steps) {}

  /// Returns false when there are no more pieces.
  bool carry_piece(u32 slot) {
    std::exception_ptr trouble;
    std::unique_lock reading(read_mutex_);
    if (stopped_) return false;
    bool got_piece = false;
    attempt(trouble, [&] { got_piece = steps_->read(slot); });
    if (!got_piece) stopped_ = true;
    if (!got_piece && !trouble) return false;
    const u64 piece = pieces_read_++;
    reading.unlock();

    attempt(trouble, [&] { steps_->code(slot); });

    std::unique_lock writing(write_mutex_);
    turn_.wait(writing, [&] { return pieces_written_ == piece; });
    if (!failure_) {
      attempt(trouble, [&] { steps_->write(slot); });
      failure_ = trouble;
    }
    ++pieces_written_;
    turn_.notify_all();
    return true;
  }

  void finish() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void attempt(std::exception_ptr& trouble, const std::function<void()>& step) {
    if (trouble) return;
    try {
      step();
    } catch (...) {
      trouble = std::current_exception();
      stopped_ = true;
    }
  }

  const piece_steps* steps_;
  std::atomic<bool> stopped_ = false;
  std::mutex read_mutex_;
  u64 pieces_read_ = 0;
  std::mutex write_mutex_;
  std::condition_variable turn_;
  u64 pieces_written_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

void run_in_order(const piece_steps& steps) {
  conveyor pieces(steps);
  run_workers(slot_count, [&](u32 slot) {
    while (pieces.carry_piece(slot)) {
    }
  });
  pieces.finish();
}

}  // namespace warppack::cli
