// Files, pipes and devices. The path "-" is the standard input or output. Failures throw an I/O
// error that starts with the file's name. file.cpp is the only code that needs POSIX.
#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "warppack/core/integer.hpp"

namespace warppack::io {

class input_file {
 public:
  explicit input_file(const std::string& path);

  /// Fills `to` unless the input ends first. Returns how much was read.
  std::size_t read(std::span<std::byte> to);

  /// The same at `offset`, for a file that has a size. It does not affect `read`.
  std::size_t read_at(u64 offset, std::span<std::byte> to) const;

  /// The next bytes, up to `count`, which `read` will still return.
  std::span<const std::byte> peek(std::size_t count);

  const std::string& name() const { return name_; }
  u64 position() const { return position_; }
  /// Nothing for a pipe or a device.
  std::optional<u64> size() const { return size_; }

 private:
  friend class output_file;
  std::size_t read_from_system(std::span<std::byte> to);

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string peeked_;
  std::optional<u64> size_;
  u64 origin_ = 0;  ///< A redirected standard input may start anywhere in its file.
  u64 position_ = 0;
};

/// A file appears under its name only at `commit`, and whole. Until then it has no name at all if
/// the system allows, so that a killed process leaves nothing. Pipes and devices are written
/// directly.
class output_file {
 public:
  /// Refuses to replace a file unless `overwrite`, and to replace `source` in any case. A new file
  /// gets the permissions of `source`, so a private file stays private.
  output_file(const std::string& path, bool overwrite, const input_file* source = nullptr);
  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;
  ~output_file();

  void write(std::span<const std::byte> bytes);
  /// In a file they are a hole, which takes no time and no space.
  void write_zeros(u64 count);
  void commit();

  const std::string& name() const { return name_; }
  u64 position() const { return position_; }
  bool is_terminal() const;
  /// Whether what is written shows at once, and stays if `commit` never comes.
  bool is_direct() const { return temporary_path_.empty(); }

 private:
  void create_temporary(const input_file* source);

  std::string name_;
  std::string final_path_;
  std::string temporary_path_;  ///< Empty once committed, or if written directly.
  bool overwrite_;
  bool is_unnamed_ = false;  ///< It takes `temporary_path_` only on its way to the final one.
  int descriptor_ = -1;
  u64 position_ = 0;
};

bool is_terminal(std::FILE* stream);

/// For a program with one output at a time: an interrupt removes its temporary file, and a closed
/// pipe or a size limit becomes an error instead of a signal.
void install_signal_handlers();

}  // namespace warppack::io
