#include "warppack/backend/pinned_ring.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>

namespace warppack::pinned_ring {
namespace {

struct ring {
  std::mutex mutex;
  std::condition_variable returned;
  std::deque<slot> idle;  ///< The one whose copy began first is in front.
  u32 leased = 0;
};

/// Never destroyed, since CUDA may have ended by then.
ring& ring_of_process() {
  static ring* const made = new ring;
  return *made;
}

}  // namespace

lease::lease() {
  ring& all = ring_of_process();
  std::unique_lock lock(all.mutex);
  all.returned.wait(lock, [&] { return all.leased < 2 * most_users; });
  const u64 size = all.leased++ + all.idle.size();
  if (size < 2 * u64{lesser(all.leased, most_users)}) return;
  own_ = std::move(all.idle.front());
  all.idle.pop_front();
}

lease::~lease() {
  ring& all = ring_of_process();
  const std::scoped_lock lock(all.mutex);
  all.idle.push_back(std::move(own_));
  --all.leased;
  all.returned.notify_one();
}

std::span<std::byte> lease::room() {
  if (own_.memory.size() == 0) {
    own_.memory = buffer(buffer_bytes, nullptr, engine::cuda::pinned_memory());
  }
  own_.copied.wait();
  return own_.memory.span();
}

void lease::copy_async(void* to, const void* from, u64 bytes, cuda_stream stream) {
  engine::cuda::copy_async(to, from, bytes, stream);
  own_.copied.set(stream);
}

}  // namespace warppack::pinned_ring
