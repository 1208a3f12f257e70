// Many raw chunks in one call: no frame and no index. One bad chunk does not affect the others.
// Chunks may have any sizes and addresses.
#pragma once

#include <span>
#include <string_view>

#include "warppack/batch/terms.hpp"
#include "warppack/core/dtype.hpp"

namespace warppack::batch {

struct chunk_options {
  chunk_codec codec = chunk_codec::lz4;
  /// For compressing with LZ4 or Snappy on a GPU: 1, 2 or 4. Matches are looked for only at
  /// multiples of it.
  u32 element_bytes = 1;
  /// Roughly how large the uncompressed chunks are. It only tunes the launch.
  u64 typical_chunk_bytes = 64 << 10;
  /// For ANS: `u8` or a float type. A chunk decodes only as a type of the width it was coded with.
  dtype type = dtype::u8;
  /// Device memory of `cuda::workspace_size` bytes, at any alignment. Blosc needs it, and Zstd is
  /// faster with it. A CPU ignores it.
  std::span<std::byte> workspace = {};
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

/// The enumerator's own name, and the reverse, which throws a usage error for any other text.
std::string_view name_of(chunk_codec codec);
chunk_codec parse_chunk_codec(std::string_view name);

enum class chunk_task : u8 { compress, decompress, measure };

/// Throws a usage error for bad options, or a null array that the call needs.
void check_call(const chunk_options& options, const chunk_arrays& chunks, chunk_task task);

}  // namespace warppack::batch
