#include "warppack/comm/transports/watchdog.hpp"
#include "warppack/engine/cuda/check.hpp"
#include "warppack/engine/cuda/runtime.hpp"

namespace warppack::comm {
namespace {

__global__ void write_state(u32* word, u32 value) { *word = value; }

}  // namespace

watchdog::watchdog(const std::atomic<std::chrono::milliseconds>& timeout,
                   std::function<void()> give_up)
    : pinned_(sizeof(shared_words), nullptr, engine::cuda::pinned_memory()),
      words_(new(pinned_.data()) shared_words{}) {
  thread_ = std::thread([this, &timeout, act = std::move(give_up)] {
    if (!watch(timeout)) return;
    std::atomic_ref<u32>(words_->gave_up).store(1);
    act();
  });
}

watchdog::~watchdog() {
  tell(is_dismissed_);
  thread_.join();
}

void watchdog::mark(state next, cuda_stream stream) const {
  u32* word = &words_->state;
  void* arguments[] = {&word, &next};
  engine::cuda::check(
      cudaLaunchKernel(reinterpret_cast<const void*>(write_state), 1, 1, arguments, 0, stream),
      "launching a kernel");
}

void watchdog::tell(bool& flag) {
  const std::scoped_lock guard(lock_);
  flag = true;
  told_.notify_one();
}

bool watchdog::watch(const std::atomic<std::chrono::milliseconds>& timeout) {
  using namespace std::chrono;
  const std::atomic_ref<u32> word(words_->state);
  std::unique_lock guard(lock_);
  auto since = steady_clock::now();
  while (!told_.wait_for(guard, 20ms, [this] { return is_tripped_ || is_dismissed_; })) {
    const auto now = steady_clock::now();
    if (u32 found = begun; word.compare_exchange_strong(found, seen) || found != seen) since = now;
    if (now != since && duration_cast<milliseconds>(now - since) >= timeout.load()) return true;
  }
  return is_tripped_;
}

}  // namespace warppack::comm
