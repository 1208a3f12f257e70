// The headers of Zstd's frames and blocks (RFC 8878), which need no tables to read.
#pragma once

#include "warppack/batch/decoding/byte_string.cuh"
#include "warppack/batch/terms.hpp"

namespace warppack::batch::zstd {

inline constexpr u32 largest_block = 128 << 10;
inline constexpr u32 shortest_match = 3;

struct frame_header {
  static constexpr u32 unknown_size = ~0U;

  chunk_status status = chunk_status::malformed;
  bool is_skippable = false;
  bool has_checksum = false;
  u32 content_size = unknown_size;
  u32 block_limit = 0;
  u32 end = 0;  ///< Of a skippable frame, its own.
};

WARPPACK_DEVICE frame_header read_frame_header(byte_string input, u32 at) {
  frame_header frame;
  if (input.size - at < 8) return frame;
  if (input.word(at) >> 4 == 0x184d2a5) {
    const u32 size = input.word(at + 4);
    if (size > input.size - at - 8) return frame;
    return {.status = chunk_status::ok, .is_skippable = true, .end = at + 8 + size};
  }
  const u32 flags = input.byte(at + 4);
  if (input.word(at) != 0xfd2fb528 || (flags & 8) != 0) return frame;
  at += 5;
  const auto take = [&](u32 count) {
    const u32 word = input.word(at);
    at += count;
    return count >= 4 ? word : low_bits(word, 8 * count);
  };

  const bool is_one_segment = (flags & 0x20) != 0;
  const u32 window = take(is_one_segment ? 0 : 1);
  const u32 dictionary = take((1U << (flags & 3)) / 2);
  const u32 size_bytes = flags >> 6 != 0 || is_one_segment ? 1 << (flags >> 6) : 0;
  const u32 size = take(lesser(size_bytes, 4U)) + (size_bytes == 2 ? 256 : 0);
  const u32 size_high = take(size_bytes == 8 ? 4 : 0);
  if (at > input.size) return frame;
  if (dictionary != 0) return {chunk_status::needs_dictionary};
  if (size_high != 0 || size > max_chunk_bytes) return {chunk_status::too_large};

  frame.status = chunk_status::ok;
  frame.has_checksum = (flags & 4) != 0;
  if (size_bytes != 0) frame.content_size = size;
  // The window is the output itself, so its size only limits that of a block.
  const u32 window_bytes = (8 + (window & 7)) << lesser(7 + (window >> 3), 20U);
  frame.block_limit = lesser(is_one_segment ? size : window_bytes, largest_block);
  frame.end = at;
  return frame;
}

enum class literal_form : u8 { raw, repeated, huffman, treeless };

/// A block of any type. One that is not compressed is all literals, raw or repeated.
struct block_header {
  bool sound = false;
  bool is_last = false;
  bool has_four_streams = false;
  literal_form form = literal_form::raw;
  u32 literals = 0;
  u32 literals_begin = 0;
  u32 literals_end = 0;
  u32 sequences = 0;
  u32 modes_at = 0;  ///< If there are sequences: their tables and bits lie from here to the end.
  u32 end = 0;
};

WARPPACK_DEVICE void read_literals_header(byte_string input, u32 at, block_header& block) {
  const u64 bits = u64{input.byte(at + 4)} << 32 | input.word(at);
  const u32 format = bits >> 2 & 3;
  block.form = static_cast<literal_form>(bits & 3);
  if (block.form >= literal_form::huffman) {
    const u32 width = format < 2 ? 10 : 6 + 4 * format;
    block.has_four_streams = format != 0;
    block.literals = low_bits(static_cast<u32>(bits >> 4), width);
    block.literals_begin = at + (4 + 2 * width) / 8;
    block.literals_end =
        block.literals_begin + low_bits(static_cast<u32>(bits >> (4 + width)), width);
    return;
  }
  const u32 count = format % 2 == 0 ? 1 : 2 + format / 2;
  block.literals = low_bits(static_cast<u32>(bits), 8 * count) >> (count == 1 ? 3 : 4);
  block.literals_begin = at + count;
  block.literals_end = at + count + (block.form == literal_form::raw ? block.literals : 1);
}

/// `limit` is the frame's, on a block's size before and after decoding.
WARPPACK_DEVICE block_header read_block_header(byte_string input, u32 at, u32 limit) {
  enum block_type : u8 { raw, repeated, compressed, reserved };
  const u32 head = low_bits(input.word(at), 24);
  const u32 type = head >> 1 & 3;
  const u32 size = head >> 3;
  at += 3;
  block_header block{.is_last = (head & 1) != 0, .end = at + (type == repeated ? 1 : size)};
  if (type == reserved || size > limit || block.end > input.size) return block;
  if (type != compressed) {
    block.sound = true;
    block.form = static_cast<literal_form>(type);
    block.literals = size;
    block.literals_begin = at;
    return block;
  }

  read_literals_header(input, at, block);
  const u32 count = input.word(block.literals_end);
  const u32 first = count & 0xff;
  block.sequences = first < 128   ? first
                    : first < 255 ? (first - 128) << 8 | (count >> 8 & 0xff)
                                  : 0x7f00 + (count >> 8 & 0xffff);
  block.modes_at = block.literals_end + (first < 128 ? 1 : first < 255 ? 2 : 3);
  block.sound = block.literals + shortest_match * block.sequences <= limit &&
                (block.sequences == 0 ? block.modes_at == block.end : block.modes_at < block.end);
  return block;
}

/// A stream that is read backwards starts below the highest set bit of its last byte. Returns how
/// many bits it has, or -1 if there is no such bit.
WARPPACK_DEVICE i32 backward_bits(byte_string stream) {
  const u32 last = stream.byte(stream.size - 1);
  return last == 0 ? -1 : static_cast<i32>(8 * (stream.size - 1) + bit_length(last) - 1);
}

}  // namespace warppack::batch::zstd
