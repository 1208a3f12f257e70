#include <unistd.h>

#include <fstream>
#include <future>

#include "stress/rig.hpp"

#ifdef WARPPACK_HAS_CUDA
#include "warppack/engine/cuda/check.hpp"
#endif

namespace warppack::test {
namespace {

/// Round trips of every recipe in turn, by the calls that allocate and wait.
class round_trips {
 public:
  round_trips(const shape& extents, u64 seed) {
    dice roll(seed);
    for (const frame_recipe& recipe : frame_recipes()) {
      if (recipe.nullable) continue;
      const descriptor described(recipe.type, extents,
                                 {.pipeline = recipe.pipeline, .bound = recipe.bound});
      const bytes values = values_for(recipe, described.elements(), roll);
      bytes expected(values.size());
      cpu::decompress(cpu::compress(described, {values}, 1), {expected}, 1);
      cases_.push_back({described, gpu_.upload(values), std::move(expected)});
    }
  }

  /// Returns how many gave other values than a CPU does.
  u64 run(u64 first, u64 count) const {
    u64 wrong = 0;
    for (u64 trip = first; trip < first + count; ++trip) {
      const auto& [described, values, expected] = cases_[trip % cases_.size()];
      const buffer frame = cuda::compress(described, {values.span()}, gpu_.stream());
      const buffer restored = gpu_.allocate(values.size());
      cuda::decompress(described, frame.span(), {restored.span()}, gpu_.stream());
      wrong += gpu_.download(restored.span()) == expected ? 0 : 1;
    }
    return wrong;
  }

 private:
  struct one_case {
    descriptor described;
    buffer values;
    bytes expected;
  };

  gpu_lane gpu_;
  std::vector<one_case> cases_;
};

TEST_F(stress, eight_threads_share_a_gpu) {
  std::vector<std::future<u64>> threads(8);
  for (u64 i = 0; i < threads.size(); ++i) {
    threads[i] = std::async(std::launch::async,
                            [i] { return round_trips({400 + 50 * i, 700}, i).run(2 * i, 200); });
  }
  for (auto& thread : threads) EXPECT_EQ(thread.get(), 0U);
}

#if defined(WARPPACK_HAS_CUDA) && defined(__linux__)
u64 resident_host_bytes() {
  u64 pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

u64 used_device_bytes() {
  std::size_t unused = 0;
  std::size_t total = 0;
  engine::cuda::check(cudaMemGetInfo(&unused, &total), "asking for free memory");
  return total - unused;
}

/// It needs the GPU to itself.
TEST_F(stress, memory_stays_flat_over_ten_thousand_calls) {
  constexpr u64 slack = 2 << 20;
  const round_trips work({100, 200}, 1);
  EXPECT_EQ(work.run(0, 200), 0U);
  const u64 on_host = resident_host_bytes();
  const u64 on_device = used_device_bytes();
  ASSERT_GT(on_host, 0U);
  EXPECT_EQ(work.run(0, 5'000), 0U);
  EXPECT_LT(resident_host_bytes(), on_host + slack);
  EXPECT_LT(used_device_bytes(), on_device + slack);
}
#endif

}  // namespace
}  // namespace warppack::test
