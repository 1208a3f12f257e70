#pragma once

#include <filesystem>
#include <random>
#include <set>

#include "warppack/core/text.hpp"

namespace warppack::test {

/// A new folder that is removed with all that is in it.
class scratch_folder {
 public:
  scratch_folder() { std::filesystem::create_directory(path_); }
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string operator/(const std::string& name) const { return path_ / name; }

  std::set<std::string> names() const {
    std::set<std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator(path_))
      found.insert(entry.path().filename());
    return found;
  }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / concat("warppack-test-", std::random_device{}());
};

}  // namespace warppack::test
