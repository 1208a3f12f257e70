// A builder as TOML. docs/pipelines.md lists the tables and keys.
#pragma once

#include "warppack/builder/builder.hpp"

namespace warppack {

/// Every mistake is a usage error that starts with `file_name` and the line, and so are those that
/// the builder finds later. A build without WARPPACK_TOML throws for any text.
pipeline_builder load_toml(std::string_view text, std::string_view file_name = "pipeline.toml");

/// Text from which `load_toml` makes the same builder.
std::string save_toml(const pipeline_builder& builder);

}  // namespace warppack
