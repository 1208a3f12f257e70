// `--base`.
#pragma once

#include "cli/options.hpp"
#include "warppack/io/base_files.hpp"
#include "warppack/io/base_paths.hpp"

namespace warppack::cli {

/// Null if none was given.
inline std::unique_ptr<const io::base_files> open_base(const options& given) {
  return given.bases.empty() ? nullptr : std::make_unique<const io::base_files>(given.bases);
}

/// Throws if `folder`, which is to be replaced, has a base of the file `name`. A chain may lead
/// through folders that were not given. The newest `spared` bases do not count.
inline void refuse_replacing_in_folder(const options& of_file, const std::filesystem::path& folder,
                                       const std::string& name, std::size_t spared) {
  if (const auto base = open_base(of_file)) {
    for (const auto& own :
         io::with_other_shards(io::find_counterpart(folder / name).value_or(""))) {
      base->refuse_replacing(own, spared);
    }
  }
}

}  // namespace warppack::cli
