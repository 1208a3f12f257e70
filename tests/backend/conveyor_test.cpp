// The thread pool, and the streaming path on top of it.
#include "warppack/backend/conveyor.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <mutex>
#include <numeric>

#include "support/data.hpp"
#include "warppack/array/cpu.hpp"
#include "warppack/core/threads.hpp"
#include "warppack/core/watch.hpp"

namespace warppack::test {
namespace {

using namespace std::chrono_literals;

/// Counts how much is under way at once.
class gauge {
 public:
  void add(u64 amount) {
    const std::scoped_lock lock(mutex_);
    most = greater(most, now_ += amount);
  }
  void remove(u64 amount) {
    const std::scoped_lock lock(mutex_);
    now_ -= amount;
  }

  u64 most = 0;

 private:
  std::mutex mutex_;
  u64 now_ = 0;
};

/// It returns only if that many threads run at once. The result is how many were new to it.
u32 meet(u32 threads) {
  thread_local bool has_met = false;
  std::latch all(threads);
  std::atomic<u32> newcomers = 0;
  run_workers(threads, [&](u32) {
    if (!std::exchange(has_met, true)) ++newcomers;
    all.arrive_and_wait();
  });
  return newcomers;
}

TEST(thread_pool, keeps_its_threads_from_call_to_call) {
  u32 newcomers = 0;
  for (u32 call = 0; call < 200; ++call) newcomers += meet(4);
  EXPECT_LE(newcomers, greater(thread_count(0, 4096), 64U));
}

TEST(thread_pool, works_in_a_forked_child) {
  meet(4);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(meet(4) == 3 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(thread_pool, hands_on_what_a_helper_throws) {
  std::latch both(2);
  const auto work = [&](u32 worker) {
    both.arrive_and_wait();
    if (worker == 1) throw error(error_kind::io, "from the helper");
  };
  EXPECT_THAT([&] { run_workers(2, work); }, throws_error(error_kind::io, "from the helper"));
}

TEST(conveying, delivers_in_order_within_its_threads_and_its_memory) {
  cpu_executor on(3);
  gauge threads;
  gauge memory;
  std::vector<u64> delivered;
  convey(on, 60, [&](u64 number) {
    const u64 bytes = conveyor_bytes / (2 + number % 5);
    const auto code = [&, number, bytes](executor& /*lane*/) {
      memory.add(bytes);
      for_each_task(number % 7, 16, [&](u64) {
        threads.add(1);
        std::this_thread::sleep_for(100us);
        threads.remove(1);
      });
    };
    return piece{bytes, code, [&, number, bytes] {
                   delivered.push_back(number);
                   memory.remove(bytes);
                 }};
  });
  std::vector<u64> expected(60);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(delivered, expected);
  EXPECT_LE(threads.most, 3);
  EXPECT_LE(memory.most, conveyor_bytes);
}

TEST(conveying, threads_without_a_piece_help_with_that_of_another) {
  cpu_executor on(4);
  u32 delivered = 0;
  convey(on, 3, [&](u64) {
    return piece{2 * conveyor_bytes, [](executor&) { meet(4); }, [&] { ++delivered; }};
  });
  EXPECT_EQ(delivered, 3);
}

TEST(conveying, a_piece_finishes_beside_those_delivered_after_it) {
  cpu_executor on(3);
  std::latch all(3);
  std::atomic<u32> finished = 0;
  convey(on, 3, [&](u64) {
    return piece{0, [](executor&) {}, [] {},
                 [&](executor&) {
                   all.arrive_and_wait();
                   ++finished;
                 }};
  });
  EXPECT_EQ(finished, 3);
}

/// Has two lanes and one thread, and writes down its waits.
struct queueing_executor : cpu_executor {
  queueing_executor() : cpu_executor(1) {}
  std::optional<cuda_stream> stream() const override { return cuda_stream{}; }
  void wait() override { log += "wait "; }

  void convey_queued(u64 count, u64 failing) {
    convey(*this, count, [&](u64 number) {
      return queued_piece(*this, 0, [=, this](executor&) {
        log += concat("queue", number, ' ');
        return [=, this] {
          log += concat("check", number, ' ');
          if (number == failing) throw error(error_kind::bad_data, "damaged");
        };
      });
    });
  }

  std::string log;
};

TEST(conveying, queued_work_is_awaited_only_when_no_lane_is_free) {
  queueing_executor on;
  on.convey_queued(3, 3);
  EXPECT_EQ(on.log, "wait queue0 queue1 check0 queue2 check1 check2 ");
}

TEST(conveying, a_failure_leaves_no_work_on_any_lane) {
  queueing_executor on;
  EXPECT_THAT([&] { on.convey_queued(9, 0); }, throws_error(error_kind::bad_data, "damaged"));
  EXPECT_EQ(on.log, "wait queue0 queue1 check0 wait wait ");
}

TEST(conveying, stops_at_the_earliest_failure_of_any_step) {
  cpu_executor on(4);
  for (const std::string failing : {"take", "code", "deliver"}) {
    u64 delivered = 0;
    const auto piece_at = [&](u64 number) {
      const auto step = [=](const std::string& name) {
        if (number == 9) std::this_thread::sleep_for(2ms);
        if (name == failing && number >= 9) throw error(error_kind::io, name, ' ', number, '.');
      };
      step("take");
      return piece{0, [=](executor&) { step("code"); },
                   [&, step] {
                     step("deliver");
                     ++delivered;
                   }};
    };
    EXPECT_THAT([&] { convey(on, 1000, piece_at); }, throws_error(error_kind::io, failing + " 9."));
    EXPECT_EQ(delivered, 9);
  }
}

TEST(watching, a_listener_that_throws_stops_all_threads) {
  cpu_executor on(4);
  const auto caller = std::this_thread::get_id();
  const watch stopper([&](u64 /*bytes*/) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    throw error(error_kind::usage, "enough");
  });
  const auto endless = [](executor&) { for_each_task(~u64{0}, 4, [](u64) {}); };
  EXPECT_THAT([&] { convey(on, 100, [&](u64) { return piece{0, endless}; }); },
              throws_error(error_kind::usage, "enough"));
}

TEST(watching, counts_the_values_that_are_coded) {
  const bytes values = generate(pattern::skewed, dtype::u8, 1 << 20);
  const watch counter([](u64 /*bytes*/) {});
  cpu::decompress(cpu::compress({dtype::u8, {values.size()}, {.pipeline = "ans"}}, {values}, 3), 3);
  EXPECT_EQ(counter.bytes(), 2 * values.size());
}

TEST(cuda_executors, give_their_threads_one_stream_for_the_per_thread_default) {
  struct : memory_resource {
    void* allocate(std::size_t /*bytes*/, cuda_stream /*stream*/) override { return nullptr; }
    void deallocate(void* /*memory*/, std::size_t /*bytes*/,
                    cuda_stream /*stream*/) noexcept override {}
  } unused;
  const auto stream = [](std::uintptr_t handle) { return std::bit_cast<cuda_stream>(handle); };
  EXPECT_EQ(cuda_executor(stream(2), unused).stream(), stream(0));
  EXPECT_EQ(cuda_executor(stream(4096), unused).stream(), stream(4096));
}

TEST(host_pools, lend_a_block_again_and_may_end_before_it) {
  std::optional<host_pool> pool(std::in_place);
  const std::byte* const first = pool->take(3 << 20).data();
  const held<std::byte> again = pool->take((3 << 20) + 1000);
  EXPECT_EQ(again.data(), first);
  EXPECT_NE(pool->take(3 << 20).data(), first);
  pool.reset();
  std::ranges::fill(again.span(), std::byte{1});
}

}  // namespace
}  // namespace warppack::test
