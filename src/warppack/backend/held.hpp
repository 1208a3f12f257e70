#pragma once

#include <memory>
#include <span>

#include "warppack/core/integer.hpp"

namespace warppack {

/// Whether data is in host or device memory.
enum class memory_kind : u8 { host, device };

/// A span of host or device memory that keeps its owner alive. Copies share the memory.
template <class T>
class held {
 public:
  held() = default;
  /// Wraps `elements`. Without an owner, the memory is borrowed, and must outlive everything that
  /// is made from this object.
  held(std::span<T> elements, std::shared_ptr<const void> owner = {})
      : elements_(elements), owner_(std::move(owner)) {}

  /// Views typed elements as bytes.
  template <class Other>
    requires(std::is_same_v<T, const std::byte> && !std::is_same_v<Other, T>)
  held(const held<Other>& typed) : held(std::as_bytes(typed.span()), typed.owner()) {}

  /// Returns the address of the first element.
  T* data() const { return elements_.data(); }
  /// Returns the number of elements.
  u64 size() const { return elements_.size(); }
  /// Returns whether there are no elements.
  bool empty() const { return elements_.empty(); }
  /// Returns the elements as a span that does not own them.
  std::span<T> span() const { return elements_; }
  /// Returns the owner, which is null for borrowed memory.
  const std::shared_ptr<const void>& owner() const { return owner_; }

  /// Returns `count` elements from `first` on, with the same owner.
  held part(u64 first, u64 count) const { return {elements_.subspan(first, count), owner_}; }

 private:
  std::span<T> elements_;
  std::shared_ptr<const void> owner_;
};

/// Read-only bytes with a shared owner.
using held_bytes = held<const std::byte>;

}  // namespace warppack
