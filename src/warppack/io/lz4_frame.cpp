#include "warppack/io/lz4_frame.hpp"

#include <xxhash.h>

#include <array>

#include "warppack/codecs/lz4/block_format.hpp"
#include "warppack/format/byte_stream.hpp"

namespace warppack::io {
namespace {

using format::append;

constexpr u32 frame_magic = 0x184d2204;
constexpr u32 legacy_magic = 0x184c2102;
constexpr u32 legacy_block_bytes = 8 << 20;
constexpr u32 stored_bit = 0x80000000;
constexpr u32 run_bytes = 32 << 20;

namespace flag {
constexpr u32 dictionary = 0x01;
constexpr u32 reserved = 0x02;
constexpr u32 content_checksum = 0x04;
constexpr u32 content_size = 0x08;
constexpr u32 block_checksums = 0x10;
constexpr u32 independent = 0x20;
constexpr u32 version_1 = 0x40;
constexpr u32 version_bits = 0xc0;
}  // namespace flag

bool is_skippable(u32 magic) { return magic >> 4 == 0x184d2a5; }
u32 hash(std::span<const std::byte> bytes) { return XXH32(bytes.data(), bytes.size(), 0); }
u8 descriptor_checksum(std::span<const std::byte> bytes) {
  return static_cast<u8>(hash(bytes) >> 8);
}

u32 most_stored_bytes(const lz4_frame_info& frame) {
  return frame.legacy ? codecs::lz4::block_bound(frame.block_bytes) : frame.block_bytes;
}

}  // namespace

lz4_content::lz4_content()
    : state_(XXH32_createState(), [](XXH32_state_t* state) { XXH32_freeState(state); }) {
  if (!state_) throw std::bad_alloc();
  XXH32_reset(state_.get(), 0);
}

void lz4_content::add(std::span<const std::byte> bytes) {
  XXH32_update(state_.get(), bytes.data(), bytes.size());
  size_ += bytes.size();
}

u32 lz4_content::checksum() const { return XXH32_digest(state_.get()); }

lz4_writer::lz4_writer(output_file& file, std::optional<u64> content_size) : file_(&file) {
  constexpr u8 blocks_of_64_kib = 4 << 4;
  append(pending_, frame_magic);
  append(pending_,
         static_cast<u8>(flag::version_1 | flag::independent | flag::block_checksums |
                         flag::content_checksum | (content_size ? flag::content_size : 0)));
  append(pending_, blocks_of_64_kib);
  if (content_size) append(pending_, *content_size);
  append(pending_, descriptor_checksum(std::span(pending_).subspan(sizeof frame_magic)));
}

void lz4_writer::add_block(std::span<const std::byte> values, std::span<const std::byte> block) {
  content_.add(values);
  const bool stored = block.empty() || block.size() >= values.size();
  if (stored) block = values;
  append(pending_, static_cast<u32>(block.size()) | (stored ? stored_bit : 0));
  pending_.insert(pending_.end(), block.begin(), block.end());
  append(pending_, hash(block));
  if (pending_.size() >= 1 << 20) flush();
}

void lz4_writer::finish() {
  append(pending_, u32{0});
  append(pending_, content_.checksum());
  flush();
}

void lz4_writer::flush() {
  file_->write(pending_);
  pending_.clear();
}

bool starts_as_lz4(std::span<const std::byte> start) {
  if (start.size() < 4) return false;
  const auto magic = load_le<u32>(start.data());
  return magic == frame_magic || magic == legacy_magic || is_skippable(magic);
}

bool starts_as_skippable(std::span<const std::byte> start) {
  return start.size() >= 4 && is_skippable(load_le<u32>(start.data()));
}

void pass_skippable_frames(input_file& file) {
  while (starts_as_skippable(file.peek(4))) {
    const auto header = file.peek(8);
    const u64 size = 8 + (header.size() == 8 ? u64{load_le<u32>(&header[4])} : 0);
    if (file.skip(size) != size) throw error(error_kind::bad_data, "the file is cut short");
  }
}

void lz4_reader::read_exactly(std::span<std::byte> to) {
  if (file_->read(to) != to.size()) throw error(error_kind::bad_data, "the file is cut short");
}

u32 lz4_reader::read_word() {
  std::array<std::byte, 4> bytes{};
  read_exactly(bytes);
  return load_le<u32>(bytes.data());
}

lz4_frame_info lz4_reader::read_descriptor() {
  std::array<std::byte, 15> bytes{};
  read_exactly(std::span(bytes).first(2));
  const auto flags = static_cast<u32>(bytes[0]);
  const auto sizes = static_cast<u32>(bytes[1]);
  const std::size_t length =
      2 + ((flags & flag::content_size) != 0 ? 8 : 0) + ((flags & flag::dictionary) != 0 ? 4 : 0);
  read_exactly(std::span(bytes).subspan(2, length - 1));
  if (descriptor_checksum(std::span(bytes).first(length)) != static_cast<u8>(bytes.at(length))) {
    throw error(error_kind::bad_data, "an LZ4 frame's header fails its checksum");
  }
  if ((flags & flag::dictionary) != 0) {
    throw error(error_kind::unsupported, "the LZ4 frame needs a dictionary; use lz4 -D");
  }
  if ((flags & (flag::version_bits | flag::reserved)) != flag::version_1 ||
      (sizes & 0xcf) != 0x40) {
    throw error(error_kind::unsupported, "the LZ4 frame is of an unknown version or block size");
  }
  lz4_frame_info frame;
  frame.block_bytes = 1U << (8 + 2 * (sizes >> 4));
  frame.linked = (flags & flag::independent) == 0;
  frame.block_checksums = (flags & flag::block_checksums) != 0;
  frame.content_checksum = (flags & flag::content_checksum) != 0;
  if ((flags & flag::content_size) != 0) frame.content_size = load_le<u64>(&bytes[2]);
  return frame;
}

bool lz4_reader::start_frame() {
  if (frame_) return true;
  pass_skippable_frames(*file_);
  if (file_->peek(1).empty()) return false;
  if (!starts_as_lz4(*file_)) {
    throw error(error_kind::bad_data, "what follows byte ", file_->position(),
                " is not an LZ4 frame");
  }
  if (read_word() == frame_magic) {
    frame_ = read_descriptor();
  } else {
    frame_.emplace().block_bytes = legacy_block_bytes;
    frame_->legacy = true;
  }
  return true;
}

/// Returns false at the frame's end.
bool lz4_reader::read_block(lz4_run& run, std::span<std::byte> room) {
  // A legacy frame has no end mark, but no block is as long as a magic number.
  if (run.frame.legacy && (file_->peek(1).empty() || starts_as_lz4(*file_))) return false;
  const u32 word = read_word();
  if (word == 0 && !run.frame.legacy) {
    if (run.frame.content_checksum) run.content_checksum = read_word();
    return false;
  }
  const bool stored = !run.frame.legacy && (word & stored_bit) != 0;
  lz4_block block{static_cast<u32>(run.bytes.size()), stored ? word & ~stored_bit : word, stored,
                  false};
  if (block.size > most_stored_bytes(run.frame)) {
    throw error(error_kind::bad_data, "block ", blocks_, " is larger than its frame allows");
  }
  const auto bytes = room.subspan(block.offset, block.size);
  read_exactly(bytes);
  block.damaged = run.frame.block_checksums && read_word() != hash(bytes);
  run.blocks.push_back(block);
  run.bytes = room.first(block.offset + block.size);
  ++blocks_;
  return true;
}

std::optional<lz4_run> lz4_reader::next(
    const std::function<std::span<std::byte>(std::size_t)>& room) {
  if (failure_) std::rethrow_exception(failure_);
  if (!start_frame()) return std::nullopt;
  lz4_run run;
  run.frame = *frame_;
  run.first_block = blocks_;
  const u32 most_blocks = run_bytes / run.frame.block_bytes;
  const u64 block_room = most_stored_bytes(run.frame);
  const u64 run_room = most_blocks * block_room;
  const auto memory = room(lesser(run_room, file_->size().value_or(run_room) + block_room));
  try {
    while (!run.ends_frame && run.blocks.size() < most_blocks &&
           run.bytes.size() + block_room <= memory.size()) {
      run.ends_frame = !read_block(run, memory);
    }
  } catch (const error&) {
    failure_ = std::current_exception();
  }
  if (run.ends_frame) frame_.reset();
  return run;
}

}  // namespace warppack::io
