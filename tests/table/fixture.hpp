#pragma once

#include "support/data.hpp"
#include "table/harness.hpp"

namespace warppack::test {

/// A fixture whose tests run on the CPU, on fibers, and on a GPU if there is one.
class on_each_executor : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cpu") {
      executor_ = std::make_unique<table::cpu_executor>(3);
    } else if (GetParam() == "fibers") {
      executor_ = make_fiber_executor();
    } else if (const auto why = engine::cuda::why_unavailable()) {
      GTEST_SKIP() << "no GPU: " << *why;
    } else {
      executor_ = std::make_unique<table::cuda_executor>(stream_.emplace().get());
    }
  }

  table::executor& on() { return *executor_; }

  template <class Batch>
  Batch place(const Batch& batch) {
    return copy_to(on().memory(), batch, on());
  }

  template <class Batch>
  Batch fetch(const Batch& batch) {
    return copy_to(table::memory_kind::host, batch, on());
  }

 private:
  std::optional<engine::cuda::owned_stream> stream_;
  std::unique_ptr<table::executor> executor_;
};

#define WARPPACK_ON_EACH_EXECUTOR(suite)                                     \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("cpu", "fibers", "gpu"), \
                           [](const auto& instance) { return instance.param; })

}  // namespace warppack::test
