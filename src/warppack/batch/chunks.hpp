// Many raw chunks in one call: no frame, no index and no checksum. One bad chunk does not affect
// the others. Chunks may have any sizes and addresses.
#pragma once

#include "warppack/core/integer.hpp"

namespace warppack::batch {

inline constexpr u64 max_chunk_bytes = 16 << 20;

enum class chunk_codec : u8 {
  lz4,  ///< The standard block format.
  ans,  ///< See docs/chunks.md.
};

struct chunk_options {
  chunk_codec codec = chunk_codec::lz4;
  /// For compressing with LZ4 on a GPU: 1, 2 or 4. Matches are looked for only at multiples of it.
  u32 element_bytes = 1;
  /// Roughly how large the uncompressed chunks are. It only tunes the launch.
  u64 typical_chunk_bytes = 64 << 10;
};

enum class chunk_status : u32 {
  ok,
  malformed,         ///< It is not a chunk of this codec, or is damaged or cut.
  output_too_small,  ///< The output's size is then the room that would have sufficed.
  too_large,         ///< There are more than `max_chunk_bytes` to compress.
};

/// Arrays of `count` elements. For the CUDA calls, they and the chunks are in device memory. Unless
/// its status is ok, an output holds nothing of use; nothing is ever written past its capacity.
struct chunk_arrays {
  u64 count;
  const void* const* inputs;
  const u64* input_sizes;
  void* const* outputs;  ///< A query for sizes ignores this and the next.
  const u64* capacities;
  u64* output_sizes;
  chunk_status* statuses;
};

/// A capacity of this size always suffices to compress `input_bytes` bytes.
u64 max_compressed_size(chunk_codec codec, u64 input_bytes);

const char* explain(chunk_status status);

/// Throws a usage error for bad options, or a null array that the call needs.
void check_call(const chunk_options& options, const chunk_arrays& chunks, bool needs_outputs);

}  // namespace warppack::batch
