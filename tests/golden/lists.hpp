// The lists of golden files. README.md describes them.
#pragma once

#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "support/data.hpp"
#include "support/sources.hpp"

namespace warppack::test::golden {

/// WARPPACK_GOLDEN is for tests that run away from their checkout.
inline std::filesystem::path folder() {
  const char* moved = std::getenv("WARPPACK_GOLDEN");
  return moved != nullptr ? moved : sources_folder() / "golden";
}

inline u64 hash_of(std::span<const std::byte> contents) {
  return XXH64(contents.data(), contents.size(), 0);
}

struct listed_file {
  std::filesystem::path name;
  u64 hash = 0;

  std::string path() const { return folder() / name; }
  bytes contents() const { return read_file(path()); }
  bool is(std::string_view extension) const { return name.extension() == extension; }
};

struct sound_file : listed_file {
  u64 decoded_size = 0;
  u64 decoded_hash = 0;

  void read_rest(std::istream& line) { line >> decoded_size >> std::hex >> decoded_hash; }

  void expect_decoded(std::span<const std::byte> decoded) const {
    EXPECT_EQ(decoded.size(), decoded_size) << name;
    EXPECT_EQ(hash_of(decoded), decoded_hash) << name;
  }
};

struct refused_file : listed_file {
  std::string kind;
  std::string message;

  void read_rest(std::istream& line) { std::getline(line >> kind >> std::ws, message); }

  auto is_refused() const {
    return throws_error(kind == "unsupported" ? error_kind::unsupported : error_kind::bad_data,
                        message);
  }
};

/// Those with one of `extensions`, or all. A test of nothing would pass, so there must be some.
template <class File>
std::vector<File> listed(std::initializer_list<std::string_view> extensions = {}) {
  const auto path = folder() / (std::is_same_v<File, sound_file> ? "sound.txt" : "refused.txt");
  std::ifstream list(path);
  std::vector<File> files;
  for (std::string text; std::getline(list, text);) {
    if (text.starts_with('#')) continue;
    std::istringstream line(text);
    File file;
    file.read_rest(line >> file.name >> std::hex >> file.hash >> std::dec);
    EXPECT_FALSE(line.fail()) << text;
    const auto has = [&](std::string_view extension) { return file.is(extension); };
    if (std::empty(extensions) || std::ranges::any_of(extensions, has)) files.push_back(file);
  }
  EXPECT_FALSE(files.empty()) << path;
  return files;
}

}  // namespace warppack::test::golden
