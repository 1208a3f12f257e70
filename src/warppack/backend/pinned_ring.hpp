// The page-locked buffers through which all of a process's bytes go between files and GPUs.
#pragma once

#include "warppack/engine/cuda/stream_mark.hpp"

namespace warppack::pinned_ring {

/// Smaller copies leave the link waiting for the driver, and larger ones fall out of the cache
/// between a thread's filling them and the GPU's reading them.
inline constexpr u64 buffer_bytes = 2 << 20;
/// One thread copies out of the page cache at a tenth of what the link carries.
inline constexpr u32 most_users = 16;

struct slot {
  buffer memory;
  engine::cuda::stream_mark copied;
};

/// One buffer, for one thread. The ring grows to two for each of its users, so that one is filled
/// while the other is copied. It never shrinks, since locking pages takes longer than filling them.
class lease {
 public:
  lease();
  lease(const lease&) = delete;
  lease& operator=(const lease&) = delete;
  ~lease();

  /// Waits for the last copy from or to it.
  std::span<std::byte> room();
  /// One end is in the buffer. The copy may go on after the lease has ended.
  void copy_async(void* to, const void* from, u64 bytes, cuda_stream stream);

 private:
  slot own_;
};

}  // namespace warppack::pinned_ring
