// The list by which a compressed folder is checked and restored. docs/cli.md has its format.
#pragma once

#include <set>

#include "cli/folder_listing.hpp"
#include "warppack/io/file.hpp"

namespace warppack::cli {

inline constexpr const char* folder_manifest_name = "warppack-folder.json";

struct stored_entry {
  folder_entry original;  ///< Its time is not recorded.
  std::string stored_name;
  bool is_compressed = false;
  u64 stored_bytes = 0;
  /// The fingerprint of a compressed file, or `checksum_of` a copied one.
  std::string checksum{};
};

struct folder_manifest {
  std::vector<stored_entry> entries;

  /// Throws if it is missing or damaged, or if restoring it would write outside the output.
  static folder_manifest read(const std::filesystem::path& folder);
  void write(const std::filesystem::path& folder) const;

  /// Of all that the compressed folder holds, this list included.
  std::set<std::string> stored_names() const;
  std::set<std::string> original_names() const;
  u64 stored_bytes() const;
  u64 original_bytes() const;
};

/// Reads the rest of `input`, and writes it to `copy` if there is one.
std::string checksum_of(io::input_file& input, io::output_file* copy = nullptr);

}  // namespace warppack::cli
