// The files that hold what a .wpk file's arrays are differences from.
#pragma once

#include <list>

#include "warppack/io/array_file.hpp"

namespace warppack::io {

/// A base of any kind that the program compresses or writes: raw, a container, a .wpk file or a
/// checkpoint with shards. Threads may share it.
class base_files {
 public:
  /// The last of `chain` is the base. If that is a difference itself, the one before it is its
  /// base, and so on. Where the chain has none before, it is the file that the difference names.
  explicit base_files(std::span<const std::string> chain) : base_files(chain, 0) {}
  base_files(const base_files&) = delete;
  base_files& operator=(const base_files&) = delete;
  ~base_files() = default;

  /// The array with that name, dtype and shape, or else the only one if it has that dtype and
  /// shape, or else the whole file as raw values. Empty if none fits.
  base_reader find(const array_info& array) const;
  /// It must not outlive this.
  base_finder finder() const {
    return [this](const array_info& array) { return find(array); };
  }

  const std::string& path() const { return path_; }
  /// The path from the folder of `output`. Throws a usage error if writing there would replace a
  /// file of the chain.
  std::string name_for(const std::string& output) const;
  void refuse_replacing(const std::string& output) const;

 private:
  struct entry {
    array_info info;
    base_reader read;
  };

  base_files(std::span<const std::string> chain, u32 depth);
  void add_wpk(std::span<const std::string> earlier, u32 depth);
  void add_container();
  base_reader reader_at(u64 offset, u64 bytes, const array_info& array) const;

  std::string path_;
  input_file file_;
  bool is_wpk_ = false;
  std::list<array_file> wpk_files_;
  std::unique_ptr<const base_files> earlier_;
  std::unordered_map<std::string, entry> entries_;
};

}  // namespace warppack::io
