// Files, pipes and devices. The path "-" is the standard input or output. Failures throw an I/O
// error that starts with the file's name.
#pragma once

#include <cstdio>
#include <ctime>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "warppack/core/error.hpp"

namespace warppack::io {

/// An I/O error that has an `errno` value. The message starts with the file's name.
class file_error : public error {
 public:
  /// @cond INTERNAL
  file_error(const std::string& name, int code, const std::string& reason)
      : error(error_kind::io, name, ": ", reason), name_bytes_(name.size()), code_(code) {}
  /// As in "x: cannot open: Permission denied", from the current `errno`.
  static file_error cannot(const char* verb, const std::string& name);
  /// @endcond

  /// Returns the `errno` value.
  int code() const { return code_; }
  /// Returns the file's name.
  std::string_view name() const { return {what(), name_bytes_}; }
  /// Returns the message without the file's name.
  std::string_view reason() const { return std::string_view(what()).substr(name_bytes_ + 2); }

 private:
  std::size_t name_bytes_;
  int code_;
};

/// @cond INTERNAL
/// Throws a usage error for a path with a NUL, which the system would cut short there.
std::string_view checked_path(std::string_view path);
/// @endcond

/// A file, pipe or device to read from. Failures throw an I/O error.
class input_file {
 public:
  /// Opens `path` for reading. The path "-" means standard input.
  explicit input_file(const std::string& path);

  /// @cond INTERNAL
  /// Another reader of the same open file, which must have a size, with a position of its own.
  input_file from_start() const;

  /// Fills `to` unless the input ends first. Returns how much was read.
  std::size_t read(std::span<std::byte> to);

  /// The same at `offset`, for a file that has a size. It does not affect `read`, and threads may
  /// call it at once. Several threads share a large read.
  std::size_t read_at(u64 offset, std::span<std::byte> to) const;

  /// Passes over `count` bytes unless the input ends first. Returns how many.
  u64 skip(u64 count);

  /// Makes `read` go on from there, in a file that has a size.
  void seek(u64 offset);

  /// Takes a file that has a size to end there, whatever it has or gains after that.
  void end_at(u64 size) { size_ = end_ = size; }

  /// Whether `path` is this file and no link, with the size and the time that it had when it was
  /// opened.
  bool is_unchanged_at(const std::string& path) const;

  /// The next bytes, up to `count`, which `read` will still return.
  std::span<const std::byte> peek(std::size_t count);

  const std::string& name() const { return name_; }
  u64 position() const { return position_; }
  /// Nothing for a pipe or a device.
  std::optional<u64> size() const { return size_; }
  /// @endcond

 private:
  friend class output_file;
  input_file(std::string name, std::FILE* opened);
  std::size_t read_part_at(u64 offset, std::span<std::byte> to) const;
  std::size_t read_after_peeked(std::size_t peeked, std::span<std::byte> to);

  std::string name_;
  std::shared_ptr<std::FILE> file_;
  bool moves_stream_ = true;  ///< Only the reader that opened the file does.
  std::string peeked_;
  std::optional<u64> size_;
  u64 end_ = ~u64{0};
  std::timespec changed_at_{};
  u64 origin_ = 0;  ///< A redirected standard input may start anywhere in its file.
  u64 position_ = 0;
};

/// A file, pipe or device to write to. Failures throw an I/O error.
///
/// A file appears under its name only at `commit`, complete and synced to disk. Until then it has
/// no name at all if the system allows, so a killed process leaves nothing behind. Symbolic links
/// are followed. Pipes and devices are written directly.
class output_file {
 public:
  /// Starts a new file. The path "-" means standard output. Throws if the file exists and
  /// `overwrite` is false, or if it is `source`.
  ///
  /// A file that is replaced passes on its permissions, owner and group. `source` passes on its
  /// timestamps, and to a new file also its permissions and group. What is private in `source`
  /// stays private in either case.
  output_file(const std::string& path, bool overwrite, const input_file* source = nullptr);
  /// Selects the constructor that appends.
  struct in_place {};
  /// Opens or creates a regular file for appending, and blocks while another writer appends to it.
  /// Appended data is kept only if `commit` is called or the process is killed.
  output_file(const std::string& path, in_place /*tag*/);
  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;
  /// Discards whatever was written to a file and not committed.
  ~output_file();

  /// @cond INTERNAL
  void write(std::span<const std::byte> bytes);
  /// In a file they are a hole, which takes no time and no space.
  void write_zeros(u64 count);
  /// Over such zeros, unless the file is direct. Threads may call it at once, and beside `write`.
  void write_at(u64 offset, std::span<const std::byte> bytes);
  bool gains_from_threads() const;
  /// Returns once all that was written is on the disk.
  void sync();
  /// @endcond
  /// Syncs the data to disk, gives the file its name, and syncs the folder.
  void commit();

  /// @cond INTERNAL
  // Only in place.
  input_file contents() const;
  /// Drops what follows the first `bytes`, and goes on from there. Those stay in any case.
  void keep_first(u64 bytes);

  const std::string& name() const { return name_; }
  u64 position() const { return position_; }
  bool is_terminal() const;
  /// Whether what is written shows at once, and stays if `commit` never comes.
  bool is_direct() const;
  /// @endcond

 private:
  struct target;

  std::string name_;
  std::unique_ptr<target> target_;
  u64 position_ = 0;
};

/// @cond INTERNAL
/// Throws if there is a file that the user may not write to. Replacing one takes no such right.
void require_writable(const std::string& path);

/// Returns once the names in it are on the disk.
void sync_folder(const std::string& path);

bool is_terminal(std::FILE* stream);

/// For a program with one output at a time: an interrupt removes its temporary file, and a closed
/// pipe or a size limit becomes an error instead of a signal.
void install_signal_handlers();
/// @endcond

}  // namespace warppack::io
