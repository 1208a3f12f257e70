// What batches and the calls inside kernels share. NVRTC reads this file.
#pragma once

#include "warppack/core/integer.hpp"

namespace warppack::batch {

inline constexpr u64 max_chunk_bytes = 16 << 20;

enum class chunk_codec : u8 {
  lz4,  ///< The standard block format.
  ans,  ///< See docs/chunks.md.
};

enum class chunk_status : u32 {
  ok,
  malformed,         ///< It is not a chunk of this codec and type, or is damaged or cut.
  output_too_small,  ///< The output's size is then the room that would have sufficed.
  too_large,         ///< Uncompressed, it is over `max_chunk_bytes` or a kernel's own maximum.
  // Only calls inside kernels give these.
  misaligned,   ///< The input or the output lacks the codec's alignment.
  bad_scratch,  ///< The scratch is missing, misaligned or in the wrong kind of memory.
  wrong_block,  ///< The calling block is not the one that the codec was made for.
};

/// The end of a sentence whose subject is the chunk.
WARPPACK_HOST_DEVICE constexpr const char* explain(chunk_status status) {
  switch (status) {
    case chunk_status::ok: return "is sound";
    case chunk_status::malformed: return "is malformed";
    case chunk_status::output_too_small: return "does not fit its output";
    case chunk_status::too_large: return "is over the maximum chunk size";
    case chunk_status::misaligned: return "has a misaligned input or output";
    case chunk_status::bad_scratch: return "was given missing, misaligned or misplaced scratch";
    case chunk_status::wrong_block: return "was coded by a block of the wrong size";
  }
  return "has an unknown status";
}

}  // namespace warppack::batch
