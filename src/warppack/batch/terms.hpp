// What batches and the calls inside kernels share. NVRTC reads this file.
#pragma once

#include "warppack/core/integer.hpp"

namespace warppack::batch {

/// The maximum uncompressed size of a chunk, which is 16 MiB.
inline constexpr u64 max_chunk_bytes = 16 << 20;

/// The format of a raw chunk.
enum class chunk_codec : u8 {
  lz4,      ///< The standard LZ4 block format.
  ans,      ///< warppack's own ANS format, for bytes or floats.
  snappy,   ///< Raw Snappy, as in Parquet.
  zstd,     ///< One or more Zstd frames. Decompression only.
  deflate,  ///< A raw Deflate stream. Decompression only.
  zlib,     ///< A zlib stream. Decompression only.
  gzip,     ///< One or more gzip members. Decompression only.
  blosc,    ///< A c-blosc 1.x chunk. Decompression only.
};

/// The result for one chunk.
enum class chunk_status : u32 {
  ok,
  malformed,         ///< The chunk is corrupt, truncated, or of another codec or type.
  output_too_small,  ///< The reported size is then a capacity that would be enough.
  too_large,         ///< The uncompressed size exceeds `max_chunk_bytes` or the kernel's maximum.
  misaligned,        ///< In kernels only: the input or the output is not aligned.
  bad_scratch,  ///< In kernels only: the scratch is missing, misaligned or in the wrong memory.
  wrong_block,  ///< In kernels only: the calling block does not match the codec's type.

  needs_dictionary,     ///< The Zstd or zlib header names a dictionary.
  workspace_too_small,  ///< A Blosc block is larger than the workspace was sized for.
};

/// Describes a status as the end of a sentence about the chunk, such as "is malformed".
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
