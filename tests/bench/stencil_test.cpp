#include "bench/flows/by_hand.cuh"
#include "bench/flows/reference.hpp"
#include "bench/flows/with_flows.cuh"
#include "fibers/queue.hpp"
#include "support/data.hpp"

namespace warppack::test {
namespace {

namespace stencil = bench::flows;

/// On an image that has tiles inside, at each edge, and cut off by two.
template <template <class, stencil::schedule> class Kernel, u32 Radius, u32 Margin,
          stencil::schedule Order>
void expect_the_stencil() {
  using kernel = Kernel<stencil::stencil_tile<Radius, Margin>, Order>;
  constexpr u32 width = 300;
  constexpr u32 height = 75;
  const bytes input = generate(pattern::uniform, dtype::f32, u64{width} * height);
  std::vector<float> output(u64{width} * height);
  const stencil::stencil_images images{reinterpret_cast<const float*>(input.data()), output.data(),
                                       width, height};
  ASSERT_NE(stencil::count_wrong_pixels<Radius>(images), 0);

  cuda::flow_outcome failure;
  const auto job = kernel::job_for({images, &failure, [](const void*) { return true; }});
  const u32 blocks = Order == stencil::schedule::block_per_tile ? job.tiles.count : 2;
  fibers::queue(fibers::like_hopper)
      .launch<kernel>({blocks, kernel::max_threads, kernel::shared_bytes}, job);
  EXPECT_TRUE(failure.ok());
  EXPECT_EQ(stencil::count_wrong_pixels<Radius>(images), 0);
}

template <template <class, stencil::schedule> class Kernel, u32 Radius, u32 Margin>
void expect_the_stencil_on_both_schedules() {
  expect_the_stencil<Kernel, Radius, Margin, stencil::schedule::block_per_tile>();
  expect_the_stencil<Kernel, Radius, Margin, stencil::schedule::double_buffered>();
}

TEST(timed_stencil, is_right_by_hand) {
  expect_the_stencil_on_both_schedules<stencil::stencil_by_hand, 1, 8>();
  expect_the_stencil_on_both_schedules<stencil::stencil_by_hand, 4, 8>();
}

TEST(timed_stencil, is_right_with_flows) {
  expect_the_stencil_on_both_schedules<stencil::stencil_with_flows, 1, 1>();
  expect_the_stencil_on_both_schedules<stencil::stencil_with_flows, 1, 8>();
  expect_the_stencil_on_both_schedules<stencil::stencil_with_flows, 4, 4>();
  expect_the_stencil_on_both_schedules<stencil::stencil_with_flows, 4, 8>();
}

}  // namespace
}  // namespace warppack::test
