// `--base`.
#pragma once

#include "cli/options.hpp"
#include "warppack/io/base_files.hpp"

namespace warppack::cli {

/// Null if none was given.
inline std::unique_ptr<const io::base_files> open_base(const options& given) {
  return given.bases.empty() ? nullptr : std::make_unique<const io::base_files>(given.bases);
}

}  // namespace warppack::cli
