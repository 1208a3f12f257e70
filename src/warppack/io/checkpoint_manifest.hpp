// The names and the shards that a checkpoint's file lists.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "warppack/core/shape.hpp"

namespace warppack::io {

/// The array in which warppack.torch keeps a checkpoint's names and shards, as JSON.
inline constexpr std::string_view manifest_name = "__state_dict__";

struct listed_shard {
  std::string name;                        ///< A plain file name.
  std::optional<std::string> fingerprint;  ///< 0.1.0 listed none.
};

/// A tensor of a distributed checkpoint, which ranks stored as boxes.
struct spread_tensor {
  std::string name;
  shape extents;
  /// Each box's name in the checkpoint, and its first index.
  std::vector<std::pair<std::string, shape>> boxes = {};
};

struct checkpoint_manifest {
  std::vector<listed_shard> shards;
  /// For each tensor's name, the one that it is stored under. Tied tensors have the same.
  std::map<std::string, std::string> stored_names;
  /// Only of a distributed checkpoint.
  std::optional<std::vector<spread_tensor>> spread_tensors;

  /// Nothing if it is malformed.
  static std::optional<checkpoint_manifest> parse(std::span<const std::byte> text);
};

/// Beside the head, or else beside what that links to. A cache may link each file by itself.
std::filesystem::path find_shard(std::filesystem::path head, const std::string& name);

}  // namespace warppack::io
