#include "fibers/scheduler.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <numeric>
#include <random>

#include <vector>

#include "fibers/context.hpp"
#include "warppack/core/text.hpp"

namespace warppack::fibers {
namespace {

constexpr u32 warp_size = 32;

struct resident_block;

struct deferred_copy {
  std::byte* to;
  const std::byte* from;
  u32 bytes;
};

struct fiber {
  context place;
  thread_identity identity{};
  resident_block* block = nullptr;
  std::vector<deferred_copy> copies;
  bool spinning = false;
};

/// Where the threads of a warp or a block meet.
struct meeting {
  std::vector<fiber*> waiting;
  std::source_location site;
  /// Results alternate between two sides, since one thread can reach the next meeting before
  /// another has read the last.
  u32 side = 0;
};

struct block_barrier {
  meeting point;
  std::array<bool, 2> all_true{};
};

struct resident_warp {
  meeting point;
  std::array<std::array<u64, warp_size>, 2> values{};
  std::array<u32, 2> sums{};
};

struct resident_block {
  std::vector<std::byte> shared;
  std::vector<resident_warp> warps;
  std::array<block_barrier, 16> barriers;
  std::vector<fiber*> threads;
  u32 running = 0;
};

std::string describe(const std::source_location& site) {
  return concat(site.file_name(), ':', site.line());
}

/// Only a block's last warp can have fewer than 32.
u32 lanes_beside(const fiber& thread) {
  const thread_identity& own = thread.identity;
  return lesser(warp_size, own.config->threads - own.thread / warp_size * warp_size);
}

class scheduler {
 public:
  scheduler(const launch_config& config, const std::function<void()>& kernel)
      : config_(config), kernel_(kernel), random_(config.seed), order_(config.blocks) {
    std::iota(order_.begin(), order_.end(), 0U);
    std::shuffle(order_.begin(), order_.end(), std::mt19937_64(config.seed));
  }

  /// Returns why the launch failed, or nothing.
  std::string run() {
    // Stacks are kept from launch to launch, because making them costs more than most kernels.
    static std::deque<fiber> pool;
    blocks_.resize(std::min(config_.resident_blocks, config_.blocks));
    pool.resize(std::max(pool.size(), blocks_.size() * config_.threads));
    auto next = pool.begin();
    for (resident_block& block : blocks_) {
      for (u32 i = 0; i < config_.threads; ++i) block.threads.push_back(&*next++);
    }

    // Fibers pass control among themselves, and come back here when a block ends or none is ready.
    while (failure_.empty()) {
      for (resident_block& block : blocks_) {
        if (block.running == 0 && !order_.empty()) start(block);
      }
      if (ready_.empty()) break;
      current_ = take_ready();
      host_.switch_to(current_->place);
    }
    return failure_.empty() ? stuck_threads() : failure_;
  }

  fiber& current() const { return *current_; }

  void meet(meeting& point, u32 size, const std::source_location& site) {
    if (point.waiting.empty()) {
      point.site = site;
    } else if (point.site.line() != site.line() || point.site.column() != site.column()) {
      failure_ = concat("divergent collective: ", describe(point.site), " meets ", describe(site));
      abandon();
    }
    point.waiting.push_back(current_);
    if (point.waiting.size() == size) {
      ready_.insert(ready_.end(), point.waiting.begin(), point.waiting.end());
      point.waiting.clear();
      point.side ^= 1;
    }
    // A warp that spins together meets on every turn, so that alone is no sign of life.
    if (!current_->spinning) idle_turns_ = 0;
    pass_control();
  }

  void yield(bool waiting) {
    current_->spinning = waiting;
    idle_turns_ = waiting ? idle_turns_ + 1 : 0;
    // After this many turns, a fiber that could act would all but surely have had one.
    if (idle_turns_ > 200'000) fail("deadlock: every ready thread is spinning");
    ready_.push_back(current_);
    pass_control();
  }

  static inline scheduler* active = nullptr;

 private:
  void start(resident_block& block) {
    block.shared =
        std::vector<std::byte>(config_.shared_bytes, static_cast<std::byte>(next_random()));
    block.warps.resize(ceil_div(config_.threads, warp_size));
    block.running = config_.threads;
    for (u32 i = 0; i < config_.threads; ++i) {
      fiber& thread = *block.threads[i];
      thread.identity = {i, order_.back(), &config_, block.shared.data()};
      thread.block = &block;
      thread.copies.clear();
      thread.spinning = false;
      thread.place.restart([] { active->run_thread(); });
      ready_.push_back(&thread);
    }
    order_.pop_back();
  }

  void run_thread() {
    kernel_();
    if (!current_->copies.empty()) fail("a thread ended without waiting for its copies");
    idle_turns_ = 0;
    if (--current_->block->running == 0) current_->place.switch_to(host_, true);
    pass_control(true);
  }

  void pass_control(bool ending = false) {
    fiber* const leaving = current_;
    if (ready_.empty()) return leaving->place.switch_to(host_, ending);
    current_ = take_ready();
    if (current_ != leaving) leaving->place.switch_to(current_->place, ending);
  }

  /// Mostly one of the latest, which lets a warp run far ahead of others and keeps stacks in cache.
  fiber* take_ready() {
    const u32 dice = next_random();
    const std::size_t reach =
        dice % 8 == 0 ? ready_.size() : std::min<std::size_t>(ready_.size(), 32);
    std::swap(ready_[ready_.size() - 1 - ((dice >> 16) * reach >> 16)], ready_.back());
    fiber* const taken = ready_.back();
    ready_.pop_back();
    return taken;
  }

  u32 next_random() {
    random_ = random_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<u32>(random_ >> 32);
  }

  void fail(const char* why) {
    failure_ = why;
    abandon();
  }

  /// Nothing on the fibers' stacks is destroyed.
  void abandon() { current_->place.switch_to(host_, true); }

  std::string stuck_threads() const {
    std::string places;
    const auto note = [&](const meeting& point) {
      if (point.waiting.empty()) return;
      places += concat("; ", point.waiting.size(), " threads wait at ", describe(point.site));
    };
    for (const resident_block& block : blocks_) {
      for (const block_barrier& barrier : block.barriers) note(barrier.point);
      for (const resident_warp& warp : block.warps) note(warp.point);
    }
    return places.empty() ? "" : "deadlock" + places;
  }

  const launch_config& config_;
  const std::function<void()>& kernel_;
  u64 random_;
  std::vector<u32> order_;
  std::vector<resident_block> blocks_;
  std::vector<fiber*> ready_;
  fiber* current_ = nullptr;
  context host_;
  u64 idle_turns_ = 0;
  std::string failure_;
};

}  // namespace

void launch(const launch_config& config, const std::function<void()>& kernel) {
  if (config.blocks == 0 || config.threads == 0 || config.threads > 1024 ||
      config.threads % (config.height * config.depth) != 0) {
    throw launch_failure("the grid is empty, or a block is not a box of 1 to 1024 threads");
  }
  if (config.shared_bytes > config.shared_limit) {
    throw launch_failure(concat(config.shared_bytes, " bytes of shared memory are over the limit"));
  }
  scheduler grid(config, kernel);
  scheduler::active = &grid;
  const std::string failure = grid.run();
  scheduler::active = nullptr;
  if (!failure.empty()) throw launch_failure(failure);
}

const thread_identity& self() { return scheduler::active->current().identity; }

const u64* exchange_in_warp(u64 value, const std::source_location& site) {
  const fiber& thread = scheduler::active->current();
  resident_warp& warp = thread.block->warps[thread.identity.thread / warp_size];
  auto& values = warp.values[warp.point.side];
  values[thread.identity.thread % warp_size] = value;
  scheduler::active->meet(warp.point, lanes_beside(thread), site);
  return values.data();
}

u32 sum_in_warp(u32 value, const std::source_location& site) {
  const fiber& thread = scheduler::active->current();
  resident_warp& warp = thread.block->warps[thread.identity.thread / warp_size];
  u32& sum = warp.sums[warp.point.side];
  sum = value + (warp.point.waiting.empty() ? 0 : sum);
  scheduler::active->meet(warp.point, lanes_beside(thread), site);
  return sum;
}

bool meet_in_block(u32 barrier, u32 threads, bool vote, const std::source_location& site) {
  fiber& thread = scheduler::active->current();
  block_barrier& place = thread.block->barriers.at(barrier);
  bool& all_true = place.all_true[place.point.side];
  all_true = vote && (all_true || place.point.waiting.empty());
  thread.spinning = false;
  scheduler::active->meet(place.point, threads, site);
  return all_true;
}

void yield(bool waiting) { scheduler::active->yield(waiting); }

void defer_copy(std::byte* to, const std::byte* from, u32 bytes) {
  scheduler::active->current().copies.push_back({to, from, bytes});
}

void complete_copies() {
  auto& copies = scheduler::active->current().copies;
  for (const deferred_copy& copy : copies) std::copy_n(copy.from, copy.bytes, copy.to);
  copies.clear();
}

}  // namespace warppack::fibers
