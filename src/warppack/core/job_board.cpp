#include "warppack/core/job_board.hpp"

#include <utility>

#include "warppack/core/watch.hpp"

namespace warppack {
namespace {

thread_local job_board* board_of_thread = nullptr;

std::exception_ptr failure_of(const std::function<void(u32)>& work, u32 worker) try {
  work(worker);
  return nullptr;
} catch (...) {
  return std::current_exception();
}

/// A thread that has a listener must not sleep for long.
void sleep_on(std::condition_variable& signal, job_board::held_lock& lock) {
  if (!watch::is_listening()) return signal.wait(lock);
  if (signal.wait_for(lock, watch::interval) == std::cv_status::no_timeout) return;
  lock.unlock();
  watch::listen();
  lock.lock();
}

}  // namespace

struct job_board::job {
  const std::function<void(u32)>* work;
  u32 count;
  watch* watched = watch::of_thread();
  u32 started = 1;
  u32 helping = 0;
  std::exception_ptr failure = {};
  std::condition_variable helpers_left = {};
};

job_board::member::member(job_board& board) : before_(std::exchange(board_of_thread, &board)) {}

job_board::member::~member() { board_of_thread = before_; }

job_board* job_board::of_thread() { return board_of_thread; }

void job_board::run(u32 count, const std::function<void(u32)>& work) {
  job own{&work, count};
  held_lock held = lock();
  open_.push_back(&own);
  held.unlock();
  wake();
  const std::exception_ptr failure = failure_of(work, 0);
  held.lock();
  std::erase(open_, &own);
  while (own.helping != 0) sleep_on(own.helpers_left, held);
  if (failure || own.failure) std::rethrow_exception(failure ? failure : own.failure);
}

void job_board::help_or_wait(held_lock& lock) {
  if (open_.empty()) return sleep_on(news_, lock);
  job& oldest = *open_.front();
  const u32 worker = oldest.started++;
  if (oldest.started == oldest.count) open_.erase(open_.begin());
  ++oldest.helping;
  lock.unlock();
  std::exception_ptr failure;
  {
    const watch::guest joined(oldest.watched);
    failure = failure_of(*oldest.work, worker);
  }
  lock.lock();
  if (!oldest.failure) oldest.failure = std::exchange(failure, nullptr);
  if (--oldest.helping == 0) oldest.helpers_left.notify_one();
}

}  // namespace warppack
