#include "bench/corpus.hpp"

#include <algorithm>
#include <fstream>

#include "warppack/core/error.hpp"

namespace warppack::bench {
namespace {

dtype type_of(const std::filesystem::path& path) {
  for (u32 id = 0; id < dtype_count; ++id) {
    const auto type = static_cast<dtype>(id);
    if (path.extension() == concat('.', to_string(type))) return type;
  }
  return dtype::u8;
}

}  // namespace

std::vector<corpus_file> read_corpus(const std::filesystem::path& corpus, const std::string& folder,
                                     const std::string& filter) {
  if (!std::filesystem::is_directory(corpus / folder)) {
    throw error(error_kind::io, corpus.string(), " has no folder ", folder);
  }
  std::vector<corpus_file> files;
  for (const auto& entry : std::filesystem::directory_iterator(corpus / folder)) {
    const std::string name = concat(folder, '/', entry.path().filename().string());
    if (!entry.is_regular_file() || name.find(filter) == std::string::npos) continue;
    corpus_file file{name, type_of(entry.path()), std::vector<std::byte>(entry.file_size())};
    std::ifstream stream(entry.path(), std::ios::binary);
    stream.read(reinterpret_cast<char*>(file.bytes.data()),
                static_cast<std::streamsize>(file.bytes.size()));
    if (!stream) throw error(error_kind::io, "cannot read ", entry.path().string());
    if (!file.bytes.empty()) files.push_back(std::move(file));
  }
  std::ranges::sort(files, {}, &corpus_file::name);
  return files;
}

shape shape_in_name(const corpus_file& file) {
  return parse_shape(std::filesystem::path(file.name).stem().extension().string().erase(0, 1));
}

std::vector<std::byte> repeat_to(std::span<const std::byte> bytes, u64 size) {
  std::vector<std::byte> repeated;
  repeated.reserve(size);
  while (repeated.size() < size) {
    const auto part = bytes.first(std::min<u64>(bytes.size(), size - repeated.size()));
    repeated.insert(repeated.end(), part.begin(), part.end());
  }
  return repeated;
}

std::vector<std::byte> tiled_to(const corpus_file& file, const shape& extents) {
  const shape own = shape_in_name(file);
  const u64 width = size_of(file.type);
  const u64 row_bytes = extents.back() * width;
  std::vector<std::byte> values(*element_count(extents) * width);
  for (u64 row = 0; row * row_bytes < values.size(); ++row) {
    u64 first = 0;
    for (u64 axis = own.size() - 1, rest = row, pitch = own.back(); axis-- > 0;
         pitch *= own[axis]) {
      first += rest % extents[axis] % own[axis] * pitch;
      rest /= extents[axis];
    }
    std::ranges::copy(
        repeat_to(std::span(file.bytes).subspan(first * width, own.back() * width), row_bytes),
        &values[row * row_bytes]);
  }
  return values;
}

}  // namespace warppack::bench
