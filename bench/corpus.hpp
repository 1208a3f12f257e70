#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "warppack/core/dtype.hpp"
#include "warppack/core/shape.hpp"

namespace warppack::bench {

struct corpus_file {
  std::string name;  ///< With its folder, as in "bytes/dickens.txt".
  dtype type;        ///< From the extension; u8 if that is no dtype.
  std::vector<std::byte> bytes;
};

/// The files of one folder of the corpus whose names contain `filter`, sorted by name.
std::vector<corpus_file> read_corpus(const std::filesystem::path& corpus, const std::string& folder,
                                     const std::string& filter);

/// Of a file such as `name.17x96x192.f32`.
shape shape_in_name(const corpus_file& file);

/// `bytes` end to end, cut to `size`.
std::vector<std::byte> repeat_to(std::span<const std::byte> bytes, u64 size);

/// A file that has its shape in its name, laid side by side until it fills `extents`.
std::vector<std::byte> tiled_to(const corpus_file& file, const shape& extents);

}  // namespace warppack::bench
