// A builder as TOML. docs/pipelines.md lists the tables and keys.
#pragma once

#include "warppack/builder/builder.hpp"

namespace warppack {

/// Parses a pipeline from TOML text. A mistake throws a usage error that starts with `file_name`
/// and the line, even if the builder finds it later. A build without `WARPPACK_TOML` always throws.
pipeline_builder load_toml(std::string_view text, std::string_view file_name = "pipeline.toml");

/// Returns TOML text from which `load_toml` makes the same builder.
std::string save_toml(const pipeline_builder& builder);

}  // namespace warppack
