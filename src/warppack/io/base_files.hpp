// The files that hold what a .wpk file's arrays are differences from.
#pragma once

#include <filesystem>
#include <list>

#include "warppack/io/array_file.hpp"

namespace warppack::io {

/// Reads the base of a file's differences from disk. The base may be raw values, a format that the
/// CLI compresses, or a .wpk file with all its shards. The object is thread-safe.
class base_files {
 public:
  /// Opens a base, which is the last path in `chain`. If that file is itself a difference, the path
  /// before it is its base, and so on. Where `chain` has no earlier path, the base that the
  /// difference names is used.
  explicit base_files(std::span<const std::string> chain);
  base_files(const base_files&) = delete;
  base_files& operator=(const base_files&) = delete;
  ~base_files() = default;

  /// Returns a reader for the base array with the same name, dtype and shape. It falls back to the
  /// base's only array if its dtype and shape match, and then to the whole file as raw values. The
  /// reader is empty if nothing matches.
  base_reader find(const array_info& array) const { return links_.front().find(array); }
  /// Returns the argument for `array_file::set_base`. It must not outlive this object.
  base_finder finder() const {
    return [this](const array_info& array) { return find(array); };
  }
  /// @cond INTERNAL
  /// Whether `find` could give anything for that name.
  bool may_have(const std::string& name) const;

  const std::string& path() const { return links_.front().path; }
  /// @endcond
  /// Returns the base's path relative to the folder of `output`, for `wpk_writer::name_base`.
  std::string name_for(const std::string& output) const;

  /// @cond INTERNAL
  /// Throws a usage error if `output` is a file of the chain, but for its newest `spared` bases.
  void refuse_replacing(const std::string& output, std::size_t spared = 0) const;
  /// Whether removing `path` would take a file from the chain.
  bool needs(const std::string& path) const;
  /// @endcond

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
