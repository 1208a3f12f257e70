// A stack and a place to resume on it, made known to AddressSanitizer.
//
// This uses Boost.Context's bare switch. Its `fiber` class would unwind the stacks of a failed
// launch, through switches that the sanitizer is not told of.
#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>
#include <memory>

#if defined(__SANITIZE_ADDRESS__)
#define WARPPACK_ASAN 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define WARPPACK_ASAN 1
#endif
#endif

#ifdef WARPPACK_ASAN
#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>
#endif

namespace warppack::fibers {

class context {
 public:
  using entry_point = void (*)();

  /// Makes the next switch to this context start `entry`, which must never return.
  void restart(entry_point entry) {
    if (!stack_) stack_ = std::make_unique_for_overwrite<std::byte[]>(stack_bytes);
    bottom_ = stack_.get();
    size_ = stack_bytes;
#ifdef WARPPACK_ASAN
    // Only the part that the last run was using can still be poisoned.
    if (auto* used = static_cast<std::byte*>(resume_)) {
      ASAN_UNPOISON_MEMORY_REGION(used, static_cast<std::size_t>(stack_.get() + size_ - used));
    }
#endif
    entry_ = entry;
    resume_ = boost::context::detail::make_fcontext(stack_.get() + size_, size_, start);
  }

  /// Call on the running context. `ending` says that it will not be resumed.
  void switch_to(context& next, [[maybe_unused]] bool ending = false) {
    void* fake_stack = nullptr;
    next.came_from_ = this;
#ifdef WARPPACK_ASAN
    __sanitizer_start_switch_fiber(ending ? nullptr : &fake_stack, next.bottom_, next.size_);
#endif
    arrive(boost::context::detail::jump_fcontext(next.resume_, &next), fake_stack);
  }

 private:
  static constexpr std::size_t stack_bytes = 128 << 10;

  static void start(boost::context::detail::transfer_t transfer) {
    auto* self = static_cast<context*>(transfer.data);
    self->arrive(transfer, nullptr);
    self->entry_();
  }

  void arrive(boost::context::detail::transfer_t transfer, [[maybe_unused]] void* fake_stack) {
    came_from_->resume_ = transfer.fctx;
#ifdef WARPPACK_ASAN
    __sanitizer_finish_switch_fiber(fake_stack, &came_from_->bottom_, &came_from_->size_);
#endif
  }

  std::unique_ptr<std::byte[]> stack_;
  const void* bottom_ = nullptr;
  std::size_t size_ = 0;
  boost::context::detail::fcontext_t resume_ = nullptr;
  context* came_from_ = nullptr;
  entry_point entry_ = nullptr;
};

}  // namespace warppack::fibers
