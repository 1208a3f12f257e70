// Where a frame's bytes go.
#pragma once

#include "warppack/array/descriptor.hpp"

namespace warppack {

/// The tiles of a frame that use one pipeline, and their sizes.
struct pipeline_usage {
  /// The pipeline of the values, followed in a nullable frame by the pipeline of the validity.
  std::vector<pipeline> trees;
  u64 tiles = 0;  ///< The number of tiles.
  /// The bytes that each stage stored, in pre-order for each of `trees` in turn.
  std::vector<u64> stage_bytes;
};

/// A breakdown of a frame's size.
struct frame_usage {
  u64 header_bytes = 0;                   ///< The size of the header.
  u64 table_bytes = 0;                    ///< The size of the shared tables.
  u64 index_bytes = 0;                    ///< The size of the tile index.
  u64 directory_bytes = 0;                ///< The size of the tiles' directories and padding.
  std::vector<pipeline_usage> pipelines;  ///< The first entry counts the raw tiles.
};

/// Reports where the bytes of a frame in host memory go. It reads the index and the directories,
/// and throws if they are malformed. It does not verify the tiles.
frame_usage inspect(const descriptor& described, std::span<const std::byte> frame);

/// The kinds of kernel that a GPU uses for a frame:
///
/// - "compiled": the pipeline has a specialised kernel.
/// - "light": the pipelines have only lightweight codecs.
/// - "mixed": the kind depends on each tile's pipeline.
/// - "interpreted": the general kernel, for everything else.
struct gpu_route {
  std::string_view encoding;  ///< The route for compression.
  std::string_view decoding;  ///< The route for decompression.
};

/// Returns the routes that a Hopper GPU uses for aligned buffers. It needs no GPU.
gpu_route route_of(const descriptor& described);

}  // namespace warppack
