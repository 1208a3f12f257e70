// Finding the files of a base.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

namespace warppack::io {

/// The file, and then the others of its model if it is named as `model-00002-of-00005.safetensors`
/// is. Each may be compressed or not.
std::vector<std::filesystem::path> with_other_shards(const std::filesystem::path& file);

/// What stands for `file` in an earlier state of its folder: the file itself, compressed or not, or
/// else the same model with other shards or none.
std::optional<std::filesystem::path> find_counterpart(const std::filesystem::path& file);

/// The base that a difference names, which may have been compressed or restored since.
std::optional<std::filesystem::path> find_named_base(const std::filesystem::path& difference,
                                                     const std::string& name);

}  // namespace warppack::io
