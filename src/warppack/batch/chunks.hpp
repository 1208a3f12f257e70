// Many raw chunks in one call: no frame, no index and no checksum. One bad chunk does not affect
// the others. Chunks may have any sizes and addresses.
#pragma once

#include "warppack/batch/terms.hpp"
#include "warppack/core/dtype.hpp"

namespace warppack::batch {

struct chunk_options {
  chunk_codec codec = chunk_codec::lz4;
  /// For compressing with LZ4 on a GPU: 1, 2 or 4. Matches are looked for only at multiples of it.
  u32 element_bytes = 1;
  /// Roughly how large the uncompressed chunks are. It only tunes the launch.
  u64 typical_chunk_bytes = 64 << 10;
  /// For ANS: `u8` or a float type. A chunk decodes only as a type of the width it was coded with.
  dtype type = dtype::u8;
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
u64 max_compressed_size(chunk_codec codec, u64 input_bytes, dtype type = dtype::u8);

/// Throws a usage error for bad options, or a null array that the call needs.
void check_call(const chunk_options& options, const chunk_arrays& chunks, bool needs_outputs);

}  // namespace warppack::batch
