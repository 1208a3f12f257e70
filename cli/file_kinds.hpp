// Telling from a file's first bytes that it is not raw values.
#pragma once

#include "warppack/io/file.hpp"

namespace warppack::cli {

/// As in "a zip or .npz". It consumes nothing, so the file may be a pipe.
std::optional<std::string_view> kind_of_file(io::input_file& input);

/// As in "a Parquet", if `convert` reads the file. CSV has no signature, so its name must say so.
std::optional<std::string_view> kind_of_table(io::input_file& input);

}  // namespace warppack::cli
