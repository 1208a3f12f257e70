// Where a frame's bytes go.
#pragma once

#include "warppack/array/descriptor.hpp"

namespace warppack {

struct pipeline_usage {
  /// The tree of the values, and in a frame with nulls that of the validity.
  std::vector<pipeline> trees;
  u64 tiles = 0;
  /// What each stage stored: a stage before those of its ports, and tree after tree.
  std::vector<u64> stage_bytes;
};

struct frame_usage {
  u64 header_bytes = 0;
  u64 table_bytes = 0;
  u64 index_bytes = 0;
  u64 directory_bytes = 0;                ///< The tiles' directories and padding.
  std::vector<pipeline_usage> pipelines;  ///< The first is the raw one.
};

/// Reads the index and directories of a frame in host memory, and throws if they are malformed. It
/// does not verify the tiles.
frame_usage inspect(const descriptor& described, std::span<const std::byte> frame);

/// The kind of kernel that a GPU runs such a frame with: "compiled" for a tree that has its own,
/// "light" for light codecs alone, "mixed" where that depends on each tile's tree, and else
/// "interpreted".
struct gpu_route {
  std::string_view encoding;
  std::string_view decoding;
};

/// For aligned buffers on a Hopper GPU, whether or not there is one.
gpu_route route_of(const descriptor& described);

}  // namespace warppack
