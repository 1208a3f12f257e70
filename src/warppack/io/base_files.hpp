// The files that hold what a .wpk file's arrays are differences from.
#pragma once

#include <filesystem>
#include <list>

#include "warppack/io/array_file.hpp"

namespace warppack::io {

/// A base of any kind that the program compresses or writes: raw, a container or a .wpk file, with
/// all its shards. Threads may share it.
class base_files {
 public:
  /// The last of `chain` is the base. If that is a difference itself, the one before it is its
  /// base, and so on. Where the chain has none before, it is the file that the difference names.
  explicit base_files(std::span<const std::string> chain);
  base_files(const base_files&) = delete;
  base_files& operator=(const base_files&) = delete;
  ~base_files() = default;

  /// The array with that name, dtype and shape, or else the only one if it has that dtype and
  /// shape, or else the whole file as raw values. Empty if none fits.
  base_reader find(const array_info& array) const { return links_.front().find(array); }
  /// It must not outlive this.
  base_finder finder() const {
    return [this](const array_info& array) { return find(array); };
  }
  /// Whether `find` could give anything for that name.
  bool may_have(const std::string& name) const;

  const std::string& path() const { return links_.front().path; }
  /// What a difference that is written to `output` calls it: the path from that folder.
  std::string name_for(const std::string& output) const;

  /// Throws a usage error if `output` is a file of the chain, but for its newest `spared` bases.
  void refuse_replacing(const std::string& output, std::size_t spared = 0) const;
  /// Whether removing `path` would take a file from the chain.
  bool needs(const std::string& path) const;

 private:
  struct entry {
    array_info info;
    base_reader read;
  };

  /// One base of the chain.
  struct link {
    std::string path;
    std::vector<std::filesystem::path> files;
    std::list<input_file> plain_files;
    std::list<array_file> wpk_files;
    bool may_be_raw = false;
    std::unordered_map<std::string, entry> entries;

    explicit link(std::string first_file);
    void add_wpk(const std::string& file);
    void add_container(input_file file);
    base_reader find(const array_info& array) const;
    /// Nothing unless it is a difference.
    std::optional<std::string> named_base() const;
  };

  void add_link(const std::string& path);

  std::list<link> links_;  ///< The newest first.
};

}  // namespace warppack::io
