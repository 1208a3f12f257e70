// Many raw chunks in one call: no frame and no index. One bad chunk does not affect the others.
// Chunks may have any sizes and addresses.
#pragma once

#include <span>
#include <string_view>

#include "warppack/batch/terms.hpp"
#include "warppack/core/dtype.hpp"

namespace warppack::batch {

/// Options that apply to all chunks of a call.
struct chunk_options {
  /// The format of the chunks.
  chunk_codec codec = chunk_codec::lz4;
  /// For LZ4 or Snappy compression on a GPU: 1, 2 or 4. Matches are searched only at multiples of
  /// this size.
  u32 element_bytes = 1;
  /// The approximate uncompressed size of a chunk. It only tunes the kernel launch.
  u64 typical_chunk_bytes = 64 << 10;
  /// For ANS: `u8` or a float type. Decompress with a type of the same width as for compression.
  dtype type = dtype::u8;
  /// Device memory of `cuda::workspace_size` bytes, with any alignment. Blosc requires it, Zstd is
  /// faster with it, and the CPU ignores it.
  std::span<std::byte> workspace = {};
};

/// The chunks of a call, as parallel arrays of `count` elements. For the CUDA calls, both the
/// arrays and the chunks are in device memory.
///
/// Chunks need no alignment, and a bad chunk does not affect the others. An output is valid only if
/// its status is `ok`. Nothing is ever written past an output's capacity.
struct chunk_arrays {
  u64 count;                  ///< The number of chunks.
  const void* const* inputs;  ///< The address of each input.
  const u64* input_sizes;     ///< The size of each input in bytes.
  void* const* outputs;       ///< The address of each output. A size query ignores it.
  const u64* capacities;      ///< The capacity of each output. A size query ignores it.
  u64* output_sizes;          ///< Receives the size of each output.
  chunk_status* statuses;     ///< Receives the status of each chunk.
};

/// Returns a capacity that is always enough to compress a chunk of `input_bytes` bytes.
u64 max_compressed_size(chunk_codec codec, u64 input_bytes, dtype type = dtype::u8);

/// Returns the codec's name, such as "lz4".
std::string_view name_of(chunk_codec codec);
/// Parses a codec's name. Throws a usage error if it is unknown.
chunk_codec parse_chunk_codec(std::string_view name);

/// @cond INTERNAL
enum class chunk_task : u8 { compress, decompress, measure };

/// Throws a usage error for bad options, or a null array that the call needs.
void check_call(const chunk_options& options, const chunk_arrays& chunks, chunk_task task);
/// @endcond

}  // namespace warppack::batch
