#include "warppack/backend/conveyor.hpp"

#include <deque>
#include <numeric>

#include "warppack/core/error.hpp"
#include "warppack/core/job_board.hpp"
#include "warppack/core/threads.hpp"
#include "warppack/core/watch.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack {
namespace {

/// No thread belongs to a piece. Each does whichever step can be done, the latest first.
class conveyor {
 public:
  conveyor(executor& on, const std::function<std::optional<piece>()>& next)
      : on_(&on), next_(&next), free_lanes_(on.lane_count()) {
    std::iota(free_lanes_.rbegin(), free_lanes_.rend(), 0);
  }

  void work() {
    std::optional<engine::cuda::device_scope> entered;
    if (device_ >= 0) entered.emplace(device_);
    const job_board::member joined(board_);
    for (auto lock = board_.lock(); !has_ended_ || !in_flight_.empty() || finishing_ != 0;) {
      if (!next_would_only_wait() && deliver(lock)) continue;
      if (!code(lock) && !take(lock) && !deliver(lock)) board_.help_or_wait(lock);
    }
  }

  void finish() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  using held_lock = job_board::held_lock;
  enum class stage : u8 { taking, taken, coding, coded, delivering };

  struct item {
    u64 number;
    u32 lane;
    stage now = stage::taking;
    piece steps = {};
  };

  /// The later a `queued_piece` is finished, the likelier its lane is to be done.
  bool next_would_only_wait() const {
    if (in_flight_.empty() || in_flight_.front().now != stage::coded) return false;
    return !in_flight_.front().steps.deliver && in_flight_.front().steps.finish;
  }

  bool take(held_lock& lock) {
    if (has_ended_ || free_lanes_.empty()) return false;
    if (!in_flight_.empty() && in_flight_.back().now <= stage::taken) return false;
    item& own = in_flight_.emplace_back(item{taken_++, free_lanes_.back()});
    free_lanes_.pop_back();
    attempt(lock, own, [&] { own.steps = (*next_)().value_or(piece{}); });
    has_ended_ = has_ended_ || !own.steps.code;
    own.now = stage::taken;
    return true;
  }

  bool code(held_lock& lock) {
    if (in_flight_.empty() || in_flight_.back().now != stage::taken) return false;
    item& own = in_flight_.back();
    if (bytes_ != 0 && bytes_ + own.steps.bytes > conveyor_bytes) return false;
    bytes_ += own.steps.bytes;
    own.now = stage::coding;
    board_.wake();
    if (own.steps.code) attempt(lock, own, [&] { own.steps.code(lane_of(own)); });
    if (!own.steps.deliver && !own.steps.finish) bytes_ -= std::exchange(own.steps.bytes, 0);
    own.now = stage::coded;
    return true;
  }

  executor& lane_of(const item& own) const {
    return on_->lane_count() == 1 ? *on_ : on_->lane(own.lane);
  }

  /// The caller may free what the lane is still writing to.
  void drain(const item& own) const try {
    lane_of(own).wait();
  } catch (const error&) {  // NOLINT(bugprone-empty-catch): the first failure is the one to tell.
  }

  bool deliver(held_lock& lock) {
    if (in_flight_.empty() || in_flight_.front().now != stage::coded) return false;
    in_flight_.front().now = stage::delivering;
    item own = std::move(in_flight_.front());
    if (own.steps.deliver) attempt(lock, own, [&] { std::exchange(own.steps.deliver, {})(); });
    in_flight_.pop_front();
    ++finishing_;
    if (own.steps.finish) {
      board_.wake();
      attempt(lock, own, [&] { own.steps.finish(lane_of(own)); });
    }
    const bool was_cut_short = own.number >= first_failed_;
    lock.unlock();
    if (was_cut_short) drain(own);
    own.steps = {own.steps.bytes, {}};  // They may hold the piece's memory.
    lock.lock();
    --finishing_;
    bytes_ -= own.steps.bytes;
    free_lanes_.push_back(own.lane);
    board_.wake();
    return true;
  }

  /// Runs `step` without the lock, unless this piece or an earlier one has failed.
  template <class Step>
  void attempt(held_lock& lock, const item& own, const Step& step) {
    if (own.number >= first_failed_) return;
    std::exception_ptr failure;
    lock.unlock();
    try {
      watch::check();
      step();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (!failure || own.number >= first_failed_) return;
    failure_ = failure;
    first_failed_ = own.number;
    has_ended_ = true;
  }

  executor* on_;
  const std::function<std::optional<piece>()>* next_;
  int device_ = on_->stream() ? on_->device() : -1;
  job_board board_;
  std::vector<u32> free_lanes_;
  std::deque<item> in_flight_;
  u32 finishing_ = 0;  ///< These have left `in_flight_`.
  u64 taken_ = 0;
  u64 bytes_ = 0;
  bool has_ended_ = false;
  u64 first_failed_ = ~u64{0};
  std::exception_ptr failure_;
};

}  // namespace

piece queued_piece(const executor& on, u64 bytes, const queued_work& queue) {
  if (!on.stream()) return {bytes, [queue](executor& lane) { queue(lane)(); }};
  const auto wait = std::make_shared<std::function<void()>>();
  return {bytes,
          [queue, wait](executor& lane) { *wait = queue(lane); },
          {},
          [wait](executor& /*lane*/) { (*wait)(); }};
}

void convey(executor& on, const std::function<std::optional<piece>()>& next) {
  on.wait();
  conveyor pieces(on, next);
  run_workers(thread_count(on.threads(), 4096), [&](u32) { pieces.work(); });
  pieces.finish();
}

void convey(executor& on, u64 count, const std::function<piece(u64)>& piece_at) {
  u64 taken = 0;
  if (count > 1 && on.lane_count() > 1) {
    return convey(on,
                  [&] { return taken < count ? std::optional(piece_at(taken++)) : std::nullopt; });
  }
  for (; taken < count; ++taken) {
    watch::check();
    const piece alone = piece_at(taken);
    alone.code(on);
    if (alone.deliver) alone.deliver();
    if (alone.finish) alone.finish(on);
  }
}

u64 scratch_on_host(const descriptor& described) {
  const frame_plan& plan = described.plan();
  const u64 each = u64{plan.stream_arena} + 3 * u64{plan.tile_room};
  return each * lesser<u64>(described.tile_count(), 4);
}

}  // namespace warppack
