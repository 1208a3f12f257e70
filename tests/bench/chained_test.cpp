#include "bench/chained.cuh"

#include "fibers/queue.hpp"
#include "support/data.hpp"
#include "warppack/array/cpu.hpp"

namespace warppack::test {
namespace {

TEST(chained, a_launch_for_each_codec_gives_the_same_values) {
  const bytes values = generate(pattern::runs, dtype::f32, 10'000);
  const descriptor described(dtype::f32, {10'000},
                             {.pipeline = "dict(values=alp > for > bitpack) > for > bitpack"});
  const bytes frame = cpu::compress(described, {values});
  bytes restored(values.size());
  status outcome;
  fibers::queue queue(fibers::like_hopper);
  bench::enqueue_chained(queue, described.plan(), frame, restored.data(), &outcome);
  EXPECT_TRUE(outcome.ok());
  EXPECT_TRUE(same_bytes(restored, values));
}

}  // namespace
}  // namespace warppack::test
