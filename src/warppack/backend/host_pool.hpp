#pragma once

#include "warppack/backend/held.hpp"

namespace warppack {

/// Host memory whose large blocks are used again, since first touching a page costs as much as
/// decoding it. Copies share their blocks, and threads may share a copy.
class host_pool {
 public:
  static constexpr u64 huge_page_bytes = 2 << 20;

  host_pool();
  /// For calls that each have an executor of their own, and would else always start cold.
  static const host_pool& of_process();

  /// Uninitialised and aligned to 16. It may outlive the pool.
  held<std::byte> take(u64 bytes) const;

 private:
  class spare_blocks;

  std::shared_ptr<spare_blocks> spare_;
};

}  // namespace warppack
