#include "warppack/core/watch.hpp"

#include <utility>

namespace warppack {
namespace {

thread_local watch* watch_of_thread = nullptr;

}  // namespace

watch::watch(std::function<void(u64)> listener) : listener_(std::move(listener)) {}

watch::guest::guest(watch* host) : before_(std::exchange(watch_of_thread, host)) {}

watch::guest::~guest() { watch_of_thread = before_; }

watch* watch::of_thread() { return watch_of_thread; }

void watch::count(u64 bytes) {
  if (watch* const own = of_thread()) own->bytes_.fetch_add(bytes, std::memory_order_relaxed);
}

bool watch::is_listening() {
  const watch* const own = of_thread();
  return own != nullptr && own->owner_ == std::this_thread::get_id();
}

void watch::listen() noexcept {
  watch* const own = of_thread();
  if (!is_listening() || own->is_stopped_ || clock::now() < own->due_) return;
  try {
    const guest unwatched(nullptr);  // The listener may make calls of its own.
    own->listener_(own->bytes_);
  } catch (...) {
    own->reason_ = std::current_exception();
    own->is_stopped_ = true;
  }
  own->due_ = clock::now() + interval;
}

void watch::check() {
  const watch* const own = of_thread();
  if (own == nullptr) return;
  listen();
  if (own->is_stopped_) std::rethrow_exception(own->reason_);
}

}  // namespace warppack
