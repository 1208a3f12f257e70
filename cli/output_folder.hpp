// Writing a folder so that it appears whole or not at all.
#pragma once

#include <filesystem>
#include <set>

#include "cli/options.hpp"

namespace warppack::cli {

/// It is filled under a temporary name beside its final one. An error or an interrupt removes it.
/// Only one may exist at a time.
class output_folder {
 public:
  /// `names` are those that it will hold. Throws if it overlaps the input, or if there is a folder
  /// in its place that may not be replaced: even with -f, one that holds anything but those names
  /// and what its own manifest lists.
  output_folder(const options& given, std::string name, std::set<std::string> names);
  output_folder(const output_folder&) = delete;
  output_folder& operator=(const output_folder&) = delete;
  ~output_folder();

  const std::string& name() const { return name_; }
  /// Where its contents go until `commit`.
  const std::filesystem::path& path() const { return temporary_; }

  /// The input's folder `source`, if it is there, hands on its permissions, group and times.
  void add_folder(const std::string& name, const std::string& source);
  /// Syncs it, gives it its name, and removes the folder that it replaces.
  void commit();

 private:
  void require_room() const;

  std::filesystem::path input_;
  std::string name_;
  std::set<std::string> names_;
  bool overwrite_;
  std::filesystem::path final_;
  std::filesystem::path temporary_;
  std::vector<std::pair<std::filesystem::path, std::filesystem::path>> folders_and_sources_;
};

/// A name in `folder` that nothing else has.
std::filesystem::path temporary_name_in(const std::filesystem::path& folder);

}  // namespace warppack::cli
