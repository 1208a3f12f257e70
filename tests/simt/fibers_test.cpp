// The fibers must catch what they are there to catch.
#include <set>

#include "support/data.hpp"
#include "warppack/simt/collectives.cuh"

namespace warppack::test {
namespace {

auto fails_with(const char* part) {
  return testing::ThrowsMessage<fibers::launch_failure>(testing::HasSubstr(part));
}

TEST(fibers, collectives_give_what_a_gpu_gives) {
  fibers::launch({.blocks = 4, .threads = 96, .shared_bytes = 24}, [] {
    const simt::warp warp;
    const simt::block block;
    EXPECT_EQ(warp.ballot(warp.lane() % 2 == 0), 0x55555555U);
    EXPECT_EQ(simt::lane_ranker(warp).rank(0x55555555U), (warp.lane() + 1) / 2);
    EXPECT_EQ(warp.shuffle(block.thread(), 3), 32 * simt::warp_index(block) + 3);
    EXPECT_EQ(simt::exclusive_sum(warp, 2), 2 * warp.lane());
    EXPECT_FALSE(block.all(block.thread() != 70));
    EXPECT_EQ(simt::wide_sum(block, reinterpret_cast<u64*>(block.shared_memory()), ~u64{0}),
              u64{0} - 96);
  });
}

TEST(fibers, lanes_and_blocks_run_in_varying_order) {
  std::set<std::vector<u32>> orders;
  for (u64 seed = 0; seed < 5; ++seed) {
    std::vector<u32> order;
    fibers::launch({.blocks = 3, .seed = seed},
                   [&] { order.push_back(32 * simt::block{}.index() + simt::block{}.thread()); });
    EXPECT_EQ(std::set(order.begin(), order.end()).size(), 96U);
    orders.insert(order);
  }
  EXPECT_EQ(orders.size(), 5U);
}

TEST(fibers, a_divergent_collective_is_reported) {
  const auto kernel = [] {
    const simt::warp warp;
    if (warp.lane() < 16) return warp.sync();
    warp.ballot(true);
  };
  EXPECT_THAT([&] { fibers::launch({}, kernel); }, fails_with("divergent collective"));
}

TEST(fibers, a_barrier_that_some_threads_skip_is_a_deadlock) {
  const auto kernel = [] {
    if (simt::block{}.thread() < 32) simt::block{}.sync();
  };
  EXPECT_THAT([&] { fibers::launch({.threads = 64}, kernel); }, fails_with("32 threads wait at"));
}

TEST(fibers, waiting_for_a_block_that_is_not_resident_is_a_deadlock) {
  std::array<u64, 8> flags{};
  const auto kernel = [&] {
    simt::atomic_store(&flags[simt::block{}.index()], 1);
    for (const u64& flag : flags) {
      while (simt::warp{}.ballot(simt::atomic_load(&flag) == 0) != 0) simt::wait_a_moment();
    }
  };
  EXPECT_THAT([&] { fibers::launch({.blocks = 8, .resident_blocks = 2}, kernel); },
              fails_with("spinning"));
  EXPECT_NO_THROW(fibers::launch({.blocks = 8, .resident_blocks = 8}, kernel));
}

TEST(fibers, a_copy_lands_only_at_its_wait) {
  const bytes source(16, std::byte{7});
  fibers::launch({.shared_bytes = 512}, [&] {
    std::byte* own = simt::block{}.shared_memory() + u64{16} * simt::block{}.thread();
    own[0] = std::byte{1};
    simt::copy_16_async(own, source.data());
    simt::block{}.sync();
    EXPECT_EQ(own[0], std::byte{1});
    simt::wait_for_copies();
    EXPECT_EQ(own[0], std::byte{7});
  });
}

TEST(fibers, shared_memory_is_capped) {
  EXPECT_THAT([] { fibers::launch({.shared_bytes = (64 << 10) + 1}, [] {}); },
              fails_with("over the limit"));
}

}  // namespace
}  // namespace warppack::test
