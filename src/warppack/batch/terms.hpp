// What batches and the calls inside kernels share. NVRTC reads this file.
#pragma once

#include "warppack/core/integer.hpp"

namespace warppack::batch {

inline constexpr u64 max_chunk_bytes = 16 << 20;

enum class chunk_codec : u8 {
  lz4,     ///< The standard block format.
  ans,     ///< See docs/chunks.md.
  snappy,  ///< The raw format, as in Parquet.
  // These are only decoded.
  zstd,     ///< Any number of frames.
  deflate,  ///< A raw stream.
  zlib,
  gzip,   ///< Any number of members.
  blosc,  ///< A chunk of c-blosc 1.x.
};

enum class chunk_status : u32 {
  ok,
  malformed,         ///< It is not a chunk of this codec and type, or is damaged or cut.
  output_too_small,  ///< The output's size is then the room that would have sufficed.
  too_large,         ///< Uncompressed, it is over `max_chunk_bytes` or a kernel's own maximum.
  // Only calls inside kernels give these three.
  misaligned,   ///< The input or the output lacks the codec's alignment.
  bad_scratch,  ///< The scratch is missing, misaligned or in the wrong kind of memory.
  wrong_block,  ///< The calling block is not the one that the codec was made for.

  needs_dictionary,     ///< Its Zstd or zlib header names a dictionary.
  workspace_too_small,  ///< One of its Blosc blocks is larger than the workspace was sized for.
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
    case chunk_status::needs_dictionary: return "was compressed with a dictionary";
    case chunk_status::workspace_too_small: return "needs a larger workspace";
  }
  return "has an unknown status";
}

}  // namespace warppack::batch
