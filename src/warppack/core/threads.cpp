#include "warppack/core/threads.hpp"

#include <system_error>
#include <thread>
#include <vector>

namespace warppack {

u32 thread_count(u32 requested, u64 most) {
  if (most <= 1) return 1;
  const u32 wanted = requested != 0 ? requested : std::thread::hardware_concurrency();
  return static_cast<u32>(lesser<u64>(greater(wanted, 1U), most));
}

void run_workers(u32 count, const std::function<void(u32)>& work) {
  std::vector<std::thread> helpers;
  helpers.reserve(count);
  for (u32 worker = 1; worker < count; ++worker) {
    try {
      helpers.emplace_back(std::cref(work), worker);
    } catch (const std::system_error&) {
      break;
    }
  }
  work(0);
  for (std::thread& helper : helpers) helper.join();
}

}  // namespace warppack
