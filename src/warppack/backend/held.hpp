#pragma once

#include <memory>
#include <span>

#include "warppack/core/integer.hpp"

namespace warppack {

enum class memory_kind : u8 { host, device };

/// A span, of host or device memory, that keeps its owner alive. Copies share the memory.
template <class T>
class held {
 public:
  held() = default;
  /// With no owner the memory is borrowed, and must outlive all that is made from it.
  held(std::span<T> elements, std::shared_ptr<const void> owner = {})
      : elements_(elements), owner_(std::move(owner)) {}

  template <class Other>
    requires(std::is_same_v<T, const std::byte> && !std::is_same_v<Other, T>)
  held(const held<Other>& typed) : held(std::as_bytes(typed.span()), typed.owner()) {}

  T* data() const { return elements_.data(); }
  u64 size() const { return elements_.size(); }
  bool empty() const { return elements_.empty(); }
  std::span<T> span() const { return elements_; }
  const std::shared_ptr<const void>& owner() const { return owner_; }

  held part(u64 first, u64 count) const { return {elements_.subspan(first, count), owner_}; }

 private:
  std::span<T> elements_;
  std::shared_ptr<const void> owner_;
};

using held_bytes = held<const std::byte>;

}  // namespace warppack
