// What a folder holds.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "warppack/core/integer.hpp"

namespace warppack::cli {

enum class entry_kind : u8 { folder, file, link };

struct folder_entry {
  std::string name;  ///< Relative to the folder that was listed.
  entry_kind kind = entry_kind::file;
  std::string target{};  ///< Of a link.
  u64 bytes = 0;         ///< Of a file, as is the time.
  std::filesystem::file_time_type changed_at{};

  bool operator==(const folder_entry&) const = default;
};

/// At any depth and in order, each folder before its contents. A link that leads out of the folder,
/// as those of a download cache do, is listed as what it leads to. The others stay links, and so do
/// those that lead nowhere or in a circle. Throws for a pipe, a socket or a device.
std::vector<folder_entry> list_folder(const std::filesystem::path& folder);

/// Whether `inner` is `outer` or lies in it. Both are canonical.
bool is_within(const std::filesystem::path& inner, const std::filesystem::path& outer);

}  // namespace warppack::cli
