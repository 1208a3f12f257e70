#include "cli/folder_listing.hpp"

#include <algorithm>

#include "warppack/core/error.hpp"

namespace warppack::cli {
namespace {

class folder_walk {
 public:
  explicit folder_walk(std::filesystem::path root) : root_(std::move(root)) { enter({}); }

  std::vector<folder_entry> entries;

 private:
  void enter(const std::filesystem::path& folder) {
    std::vector<std::filesystem::path> names;
    for (const auto& found : std::filesystem::directory_iterator(root_ / folder)) {
      names.push_back(folder / found.path().filename());
    }
    std::ranges::sort(names);
    entered_.push_back(canonical(root_ / folder));
    for (const std::filesystem::path& name : names) add(name);
    entered_.pop_back();
  }

  void add(const std::filesystem::path& name) {
    const std::filesystem::path path = root_ / name;
    if (is_symlink(path) && stays_a_link(name)) {
      entries.push_back({.name = name, .kind = entry_kind::link, .target = read_symlink(path)});
    } else if (is_directory(path)) {
      entries.push_back({.name = name, .kind = entry_kind::folder});
      enter(name);
    } else if (is_regular_file(path)) {
      entries.push_back(
          {.name = name, .bytes = file_size(path), .changed_at = last_write_time(path)});
    } else {
      throw error(error_kind::io, path.string(),
                  ": not a regular file, folder or link; move it away");
    }
  }

  bool stays_a_link(const std::filesystem::path& name) const {
    const std::filesystem::path path = root_ / name;
    std::error_code failure;
    const std::filesystem::path end = canonical(path, failure);
    if (failure == std::errc::permission_denied) return false;  // Reading it will say so.
    if (failure || !(is_directory(end) || is_regular_file(end))) return true;
    if (std::ranges::any_of(entered_, [&](const auto& own) { return is_within(own, end); })) {
      return true;
    }
    const auto in_copy = (name.parent_path() / read_symlink(path)).lexically_normal();
    return in_copy.is_relative() && *in_copy.begin() != ".." &&
           equivalent(root_ / in_copy, end, failure);
  }

  std::filesystem::path root_;
  std::vector<std::filesystem::path> entered_;
};

}  // namespace

std::vector<folder_entry> list_folder(const std::filesystem::path& folder) {
  return folder_walk(folder).entries;
}

bool is_within(const std::filesystem::path& inner, const std::filesystem::path& outer) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

}  // namespace warppack::cli
