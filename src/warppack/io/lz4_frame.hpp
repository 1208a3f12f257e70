// The framing of .lz4 files, as the `lz4` tool writes them. Blocks are left to batch/ to code.
#pragma once

#include <functional>
#include <vector>

#include "warppack/io/file.hpp"

struct XXH32_state_s;

namespace warppack::io {

/// The checksum and size of a frame's content, gathered as it goes by.
class lz4_content {
 public:
  lz4_content();
  void add(std::span<const std::byte> bytes);
  u32 checksum() const;
  u64 size() const { return size_; }

 private:
  std::unique_ptr<XXH32_state_s, void (*)(XXH32_state_s*)> state_;
  u64 size_ = 0;
};

/// Writes one frame of independent blocks, with checksums of each block and of the content.
class lz4_writer {
 public:
  static constexpr u32 block_bytes = 64 << 10;

  lz4_writer(output_file& file, std::optional<u64> content_size);

  /// `values` is stored as it is unless `block`, its compressed form, is shorter and not empty.
  void add_block(std::span<const std::byte> values, std::span<const std::byte> block);
  void finish();

 private:
  void flush();

  output_file* file_;
  lz4_content content_;
  std::vector<std::byte> pending_;
};

struct lz4_block {
  u32 offset;  ///< In the run's bytes.
  u32 size;
  bool stored;   ///< It is not compressed.
  bool damaged;  ///< It fails its checksum.
};

struct lz4_frame_info {
  u32 block_bytes = 0;  ///< The most that a block decodes to.
  bool legacy = false;
  bool linked = false;  ///< Blocks may copy from the 64 KiB before them.
  bool block_checksums = false;
  bool content_checksum = false;
  std::optional<u64> content_size;
};

/// Consecutive blocks of one frame.
struct lz4_run {
  lz4_frame_info frame;
  std::span<const std::byte> bytes;
  std::vector<lz4_block> blocks;
  u64 first_block = 0;  ///< Counted in the file.
  bool ends_frame = false;
  u32 content_checksum = 0;  ///< If it ends a frame that has one.
};

/// Whether the input goes on with a standard, legacy or skippable frame.
bool starts_as_lz4(std::span<const std::byte> start);
inline bool starts_as_lz4(input_file& file) { return starts_as_lz4(file.peek(4)); }

/// Zstd has the same skippable frames.
bool starts_as_skippable(std::span<const std::byte> start);
/// Throws bad data if one is cut.
void pass_skippable_frames(input_file& file);

/// Reads any number of frames. Damage to the framing throws, once the blocks before it are out.
class lz4_reader {
 public:
  explicit lz4_reader(input_file& file) : file_(&file) {}

  /// Nothing at the end. A run decodes to at most 32 MiB, and is read into what `room` returns.
  std::optional<lz4_run> next(const std::function<std::span<std::byte>(std::size_t)>& room);

 private:
  bool start_frame();
  lz4_frame_info read_descriptor();
  bool read_block(lz4_run& run, std::span<std::byte> room);
  void read_exactly(std::span<std::byte> to);
  u32 read_word();

  input_file* file_;
  std::optional<lz4_frame_info> frame_;
  u64 blocks_ = 0;
  std::exception_ptr failure_;
};

}  // namespace warppack::io
