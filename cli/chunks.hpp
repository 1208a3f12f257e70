// Coding raw chunks that lie in host memory, on either device.
#pragma once

#include "warppack/backend/executor.hpp"

namespace warppack::cli {

struct coded_chunk {
  batch::chunk_status status;
  std::span<const std::byte> bytes;  ///< Empty unless the status is ok.
};

struct coded_chunks {
  std::vector<coded_chunk> each;
  held_bytes memory;
};

/// Compresses or decompresses `chunks`, which are parts of `all`, each into `capacity` bytes.
coded_chunks code_chunks(batch::chunk_task task, const batch::chunk_options& options,
                         std::span<const std::byte> all,
                         std::span<const std::span<const std::byte>> chunks, u64 capacity,
                         executor& on);

}  // namespace warppack::cli
