// A chunk of c-blosc 1.x: a header, and where each block starts. A block is one stream of the inner
// codec, or is split into one for each byte of an element.
#pragma once

#include "warppack/batch/chunk.hpp"
#include "warppack/batch/decoding/byte_string.cuh"

namespace warppack::batch::blosc {

enum class inner_codec : u8 { blosclz, lz4, snappy, zlib, zstd };
enum class filter : u8 { none, byte_shuffle, bit_shuffle };

struct block_layout {
  u32 at;  ///< Of its next stream.
  u32 size;
  u32 streams;
  blosc::filter filter;
};

class chunk_layout {
 public:
  WARPPACK_DEVICE explicit chunk_layout(const chunk& one)
      : input_{one.input, one.size},
        head_(input_.word(0)),
        size_(input_.word(4)),
        block_bytes_(input_.word(8)) {
    const u32 stated = input_.word(12);
    input_.size = stated <= input_.size ? stated : 0;
  }

  /// As far as the header tells.
  WARPPACK_DEVICE verdict check() const {
    if (input_.size < header_bytes || (head_ & 0xff) != 2 || has(reserved) || size_ >> 31 != 0)
      return {};
    if (size_ == 0 || size_ > max_chunk_bytes) return verdict::of_size(size_);
    if (block_bytes_ - 1 >= size_ || width() == 0) return {};
    const bool sound = is_stored() ? input_.size == header_bytes + size_
                                   : codec() <= inner_codec::zstd && (head_ >> 8 & 0xff) == 1 &&
                                         header_bytes + 4 * blocks() <= input_.size;
    return sound ? verdict::of_size(size_) : verdict{};
  }

  /// A stored chunk counts as BloscLZ's.
  WARPPACK_DEVICE inner_codec codec() const {
    return static_cast<inner_codec>(is_stored() ? 0 : head_ >> 21 & 7);
  }
  WARPPACK_DEVICE u32 width() const { return head_ >> 24; }
  WARPPACK_DEVICE u32 block_bytes() const { return block_bytes_; }
  WARPPACK_DEVICE u32 blocks() const { return size_ == 0 ? 0 : ceil_div(size_, block_bytes_); }
  WARPPACK_DEVICE bool may_be_filtered() const {
    return size_ != 0 && !is_stored() && (has(bytes_shuffled) || has(bits_shuffled));
  }

  WARPPACK_DEVICE block_layout block(u32 index) const {
    const u32 size = lesser(block_bytes_, size_ - index * block_bytes_);
    if (is_stored()) return {header_bytes + index * block_bytes_, size, 1, filter::none};
    const bool is_split =
        !has(unsplit) && size == block_bytes_ && width() <= 16 && size / width() >= 128;
    const filter kind = has(bytes_shuffled) && width() > 1 ? filter::byte_shuffle
                        : has(bits_shuffled) && size >= width() && size / width() % 8 == 0
                            ? filter::bit_shuffle
                            : filter::none;
    return {input_.word(header_bytes + 4 * index), size, is_split ? width() : 1, kind};
  }

  /// Takes a block's next stream, which is stored as it is if it has the size of its output. It is
  /// empty if it is malformed. c-blosc writes none longer than Snappy's worst case, and blocks that
  /// shared a long one could take any time to decode.
  WARPPACK_DEVICE byte_string next_stream(block_layout& block) const {
    if (is_stored()) return input_.part(block.at, block.at + block.size);
    const u32 size = input_.word(block.at);
    if (block.at > input_.size - 4 || size > input_.size - 4 - block.at ||
        block.size % block.streams != 0 || size > 32 + block.size / block.streams * 7 / 6) {
      return {};
    }
    block.at += 4 + size;
    return input_.part(block.at - size, block.at);
  }

 private:
  static constexpr u32 header_bytes = 16;

  enum flag : u8 { bytes_shuffled = 1, stored = 2, bits_shuffled = 4, reserved = 8, unsplit = 16 };

  WARPPACK_DEVICE bool has(flag one) const { return (head_ >> 16 & one) != 0; }
  WARPPACK_DEVICE bool is_stored() const { return has(stored); }

  byte_string input_;
  u32 head_;  ///< A byte each: the format's version, the inner codec's, flags, and the width.
  u32 size_;
  u32 block_bytes_;
};

}  // namespace warppack::batch::blosc
