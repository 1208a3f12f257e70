// Two GPUs behind the calls that engine/cuda/runtime.cpp makes. As in CUDA 12, a runtime call that
// needs a context makes one on GPU 0 if the thread has none.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace warppack::test {

struct mock_gpus {
  std::set<int> with_context;
  std::vector<int> stack;  ///< The GPUs of the thread's contexts, the current one last.
  int retained = 0;
  std::map<const void*, int> owners;
  std::vector<std::string> calls;  ///< Such as "free on 1, stream 7".
};

mock_gpus& mock();

/// It lasts from test to test. Another library has set that of GPU 0 to the most.
std::uint64_t& release_threshold(int gpu);

}  // namespace warppack::test
