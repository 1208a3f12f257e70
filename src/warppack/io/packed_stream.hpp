// The content of .zst and .gz files, from front to back and in bounded memory.
#pragma once

#include <exception>
#include <vector>

#include "warppack/io/file.hpp"

namespace warppack::io {

enum class packed_format : u8 { zstd, gzip };

/// Of the Zstd frame or gzip member that starts with these bytes. A skippable frame has none.
std::optional<packed_format> packed_format_of(std::span<const std::byte> start);

/// With the conveyor's pieces, that keeps the CLI under 1 GiB.
inline constexpr int max_zstd_window_bits = 29;

/// Reads any number of *parts*: Zstd's frames, or gzip's members.
class packed_stream {
 public:
  class decoder;

  packed_stream(input_file& file, packed_format format);
  packed_stream(const packed_stream&) = delete;
  packed_stream& operator=(const packed_stream&) = delete;
  ~packed_stream();

  /// Fills `to`, of under 4 GiB, unless the content ends first. Returns how much it gave. Damage
  /// throws once the bytes before it are out, and a part's checksum comes after all of its bytes.
  std::size_t read(std::span<std::byte> to);

  /// So far, without skippable frames.
  u64 parts() const { return parts_; }
  /// After the end: a sentence on what follows the last part, unless that is nothing or zeros.
  const std::optional<std::string>& stray_tail() const { return stray_tail_; }

 private:
  void fill(std::size_t least);
  bool start_part();
  void pass_tail();
  void decode(std::span<std::byte>& room);

  input_file* file_;
  packed_format format_;
  std::unique_ptr<decoder> decoder_;
  std::vector<std::byte> buffer_;
  std::span<const std::byte> unread_;
  bool is_in_part_ = false;
  u64 parts_ = 0;
  u64 part_offset_ = 0;  ///< In the file.
  u64 part_start_ = 0;   ///< In the content.
  u64 content_bytes_ = 0;
  std::optional<std::string> stray_tail_;
  std::exception_ptr failure_;
};

}  // namespace warppack::io
