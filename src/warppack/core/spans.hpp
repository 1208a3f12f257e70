#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace warppack {

inline bool overlap(std::span<const std::byte> one, std::span<const std::byte> other) {
  const std::less<> is_before;
  return is_before(one.data(), other.data() + other.size()) &&
         is_before(other.data(), one.data() + one.size());
}

}  // namespace warppack
