#include "warppack/backend/host_pool.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <new>

#include "warppack/core/host_bytes.hpp"

namespace warppack {

/// Straight from the system. The C library would keep freed blocks, for each thread apart.
class large_block {
 public:
  explicit large_block(u64 bytes)
      : size_(bytes),
        alignment_(bytes >= host_pool::huge_page_bytes ? host_pool::huge_page_bytes : 1),
        mapped_(mmap(nullptr, bytes + alignment_, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (mapped_ == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    if (alignment_ != 1) madvise(data(), bytes, MADV_HUGEPAGE);
#endif
  }
  large_block(const large_block&) = delete;
  large_block& operator=(const large_block&) = delete;
  ~large_block() { munmap(mapped_, size_ + alignment_); }

  u64 size() const { return size_; }
  std::byte* data() const {
    return static_cast<std::byte*>(mapped_) +
           -reinterpret_cast<std::uintptr_t>(mapped_) % alignment_;
  }

 private:
  u64 size_;
  u64 alignment_;
  void* mapped_;
};

/// Blocks move between lists with no allocation, and are freed outside the lock.
using block_list = std::list<large_block>;

class host_pool::spare_blocks {
 public:
  /// One that fits, or none. A new one then takes the place of the oldest, so that the pool never
  /// holds much more than was in use at once.
  block_list take(u64 bytes) {
    block_list taken;
    block_list dropped;
    const std::scoped_lock lock(mutex_);
    const auto fitting = std::ranges::find_if(blocks_, [&](const large_block& own) {
      return own.size() >= bytes && own.size() <= bytes + bytes / 3;
    });
    if (fitting == blocks_.end()) {
      shrink_to(bytes_ - lesser(bytes_, bytes), dropped);
    } else {
      bytes_ -= fitting->size();
      taken.splice(taken.end(), blocks_, fitting);
    }
    return taken;
  }

  void give_back(block_list& one) {
    block_list dropped;
    const std::scoped_lock lock(mutex_);
    bytes_ += one.front().size();
    blocks_.splice(blocks_.begin(), one);
    shrink_to(most_bytes, dropped);
  }

 private:
  static constexpr u64 most_bytes = 256 << 20;

  void shrink_to(u64 bytes, block_list& dropped) {
    while (bytes_ > bytes) {
      bytes_ -= blocks_.back().size();
      dropped.splice(dropped.end(), blocks_, std::prev(blocks_.end()));
    }
  }

  std::mutex mutex_;
  block_list blocks_;  ///< The newest first.
  u64 bytes_ = 0;
};

host_pool::host_pool() : spare_(std::make_shared<spare_blocks>()) {}

const host_pool& host_pool::of_process() {
  // A forked child may find the old one's lock held, so it leaves that one alone.
  static const host_pool* pool = [] {
    pthread_atfork(nullptr, nullptr, [] { pool = new host_pool; });
    return new host_pool;
  }();
  return *pool;
}

held<std::byte> host_pool::take(u64 bytes) const {
  if (bytes == 0) return {};
  if (bytes < huge_page_bytes / 8) {
    const std::shared_ptr<std::byte[]> owner = make_host_bytes(bytes);
    return {{owner.get(), bytes}, owner};
  }
  struct loan {
    block_list one;
    std::weak_ptr<spare_blocks> lender;

    ~loan() {
      if (const auto spare = lender.lock()) spare->give_back(one);
    }
  };
  block_list one = spare_->take(bytes);
  if (one.empty()) one.emplace_back(bytes + bytes / 16);  // Frames differ a little in size.
  const auto owner = std::make_shared<loan>();
  owner->one = std::move(one);
  owner->lender = spare_;
  return {{owner->one.front().data(), bytes}, owner};
}

}  // namespace warppack
