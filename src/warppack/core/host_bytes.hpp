#pragma once

#include <cstddef>
#include <memory>

namespace warppack {

/// Heap memory that is not zeroed first, so pages that are never written cost nothing.
using host_bytes = std::unique_ptr<std::byte[]>;

inline host_bytes make_host_bytes(std::size_t size) {
  return std::make_unique_for_overwrite<std::byte[]>(size);
}

}  // namespace warppack
