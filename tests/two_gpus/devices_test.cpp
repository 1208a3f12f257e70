// Work for one GPU stays on that GPU, whichever is current.
#include <gmock/gmock.h>

#include "mock_cuda.hpp"
#include "warppack/core/error.hpp"
#include "warppack/engine/cuda/runtime.hpp"

namespace warppack::test {
namespace {

using namespace engine::cuda;
using testing::ElementsAre;
using testing::IsEmpty;

/// All that a loader keeps between calls.
struct resources {
  buffer on_device{64, nullptr, device_memory()};
  buffer pinned{64, nullptr, pinned_memory()};
  owned_stream stream;
  std::shared_ptr<cuda_event> event = record_event(nullptr);
};

std::unique_ptr<resources> resources_on(int gpu) {
  const device_scope scope(gpu);
  return std::make_unique<resources>();
}

class two_gpus : public testing::Test {
 protected:
  two_gpus() { mock() = {}; }
  ~two_gpus() override { EXPECT_EQ(mock().retained, 0); }
};

TEST_F(two_gpus, using_the_second_makes_no_context_on_the_first) {
  EXPECT_EQ(why_unavailable(), std::nullopt);
  auto held = resources_on(1);
  EXPECT_EQ(device_of(held->on_device.data()), 1);
  held.reset();
  EXPECT_THAT(mock().with_context, ElementsAre(1));
  EXPECT_THAT(mock().stack, IsEmpty());
}

TEST_F(two_gpus, what_belongs_to_one_is_freed_there_while_the_other_is_current) {
  auto held = resources_on(1);
  const device_scope scope(0);
  mock().calls.clear();
  held.reset();
  EXPECT_THAT(mock().calls, ElementsAre("forget on 1, stream 0", "close on 1, stream 0",
                                        "unlock on 1, stream 0", "free on 1, stream 0"));
  EXPECT_EQ(current_device(), 0);
}

TEST_F(two_gpus, each_pool_keeps_a_sixteenth_or_what_it_kept_before) {
  resources_on(0);
  resources_on(1);
  EXPECT_EQ(release_threshold(0), ~u64{0});
  EXPECT_EQ(release_threshold(1), u64{1} << 30);
}

TEST_F(two_gpus, scopes_nest_and_a_missing_gpu_changes_nothing) {
  const device_scope outer(1);
  {
    const device_scope same(1);
    const device_scope inner(0);
    EXPECT_EQ(current_device(), 0);
  }
  EXPECT_THROW(device_scope{2}, error);
  EXPECT_THAT(mock().stack, ElementsAre(1));
  EXPECT_EQ(device_of(&outer), 1) << "host memory counts as the current GPU's";
}

}  // namespace
}  // namespace warppack::test
