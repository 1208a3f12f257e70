// Objects behind the integers that C callers hold.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "warppack/core/error.hpp"

namespace warppack::codegen {

/// No number is used twice, not even for another kind of object, so a stale or mixed-up handle is
/// always noticed.
inline std::atomic<long long> last_handle = 0;

template <class Object>
class handles {
 public:
  explicit handles(const char* kind) : kind_(kind) {}

  long long create() {
    const std::scoped_lock lock(mutex_);
    return objects_.emplace(++last_handle, std::make_shared<Object>()).first->first;
  }

  /// The object outlives the result, even if another thread destroys the handle.
  std::shared_ptr<Object> operator[](long long handle) const {
    const std::scoped_lock lock(mutex_);
    const auto found = objects_.find(handle);
    if (found == objects_.end()) refuse(handle);
    return found->second;
  }

  void destroy(long long handle) {
    const std::scoped_lock lock(mutex_);
    if (objects_.erase(handle) == 0) refuse(handle);
  }

 private:
  [[noreturn]] void refuse(long long handle) const {
    throw error(error_kind::usage, "there is no ", kind_, " with the handle ", handle,
                ": it was destroyed or never created");
  }

  const char* kind_;
  mutable std::mutex mutex_;
  std::map<long long, std::shared_ptr<Object>> objects_;
};

}  // namespace warppack::codegen
