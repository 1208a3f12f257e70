// A group of warps encodes or decodes one LZ4 block, at any alignment.
#pragma once

#include "warppack/codecs/lz4/block_format.hpp"
#include "warppack/codecs/matching/matcher.cuh"
#include "warppack/codecs/matching/token_finder.cuh"

namespace warppack::codecs::lz4 {

struct token_format {
  static constexpr u32 shortest_token = shortest_sequence;
  static constexpr matching::reach offsets = matching::reach::near;
  static constexpr u32 first_byte_mask = 0xff;
  /// Their code would cost small chunks more than it gains large ones.
  static constexpr bool has_shortcuts = false;

  WARPPACK_DEVICE static u32 short_size(u32 token, u32 second, const u8* bytes) {
    const u32 extra = token >> 4 == extended ? 1 + second : 0;
    u32 size = shortest_token + (token >> 4) + extra;
    bool too_long = size >= matching::longest_short_token;
    if ((token & 15) == extended && !too_long) too_long = bytes[size++] == 255;
    return too_long ? 0 : size;
  }

  WARPPACK_DEVICE static u32 skip(const u8* bytes, u32 place, u32 end) {
    const u32 token = bytes[place];
    place += shortest_token + (token >> 4) + (token >> 4 == extended ? 1 + bytes[place + 1] : 0);
    for (bool more = (token & 15) == extended; more && place < end;) more = bytes[place++] == 255;
    return place;
  }

  template <class ByteAt>
  WARPPACK_DEVICE static bool read(const ByteAt& byte_at, u32 size, u32& at, sequence& into) {
    return read_sequence(byte_at, size, at, into);
  }
};

/// `size` is at most `max_block_bytes`, and `scratch` is as `decoder_layout` says. Nothing is
/// written past `capacity`, so with 0 this only checks and measures.
template <class Group>
WARPPACK_DEVICE matching::expansion decode_block(Group block, const std::byte* input, u32 size,
                                                 std::byte* out, u32 capacity, std::byte* scratch) {
  if (size == 0) return {false, 0};
  return matching::decode_tokens<token_format>(block, input, size, out, capacity, scratch);
}

/// The matcher's writer for LZ4. Its one measure is bytes.
struct block_writer {
  static constexpr u32 measures = 1;

  std::byte* out;
  u32 capacity;

  WARPPACK_DEVICE static u32 extension_bytes(u32 length) {
    return length < extended ? 0 : (length - extended) / 255 + 1;
  }

  WARPPACK_DEVICE static matching::output_extent extent_of(const sequence& one) {
    return {{3 + extension_bytes(one.literals) + one.literals +
             extension_bytes(one.match - matching::min_match)}};
  }

  WARPPACK_DEVICE bool fits(matching::output_extent end) const { return end.of[0] <= capacity; }

  /// Thread `rank` of `threads` writes its share, and gets the end.
  WARPPACK_DEVICE static std::byte* write_extension(std::byte* to, u32 length, u32 rank = 0,
                                                    u32 threads = 1) {
    const u32 count = extension_bytes(length);
    WARPPACK_NO_UNROLL
    for (u32 i = rank; i < count; i += threads) {
      to[i] = static_cast<std::byte>(lesser(length - extended - 255 * i, 255U));
    }
    return to + count;
  }

  WARPPACK_DEVICE std::byte* write(matching::output_extent at, const sequence& one) const {
    const u32 match = one.match - matching::min_match;
    std::byte* const token = out + at.of[0];
    *token = static_cast<std::byte>(lesser(one.literals, extended) << 4 | lesser(match, extended));
    std::byte* const literals = write_extension(token + 1, one.literals);
    store_le(literals + one.literals, static_cast<u16>(one.offset));
    write_extension(literals + one.literals + 2, match);
    return literals;
  }
};

/// Returns the block's size. If that is more than `capacity`, the block is incomplete and nothing
/// was written past it. `scratch` is as `layout` says.
template <class Group>
WARPPACK_DEVICE u32 encode_block(Group block, matching::match_input input, std::byte* out,
                                 u32 capacity, std::byte* scratch,
                                 matching::matcher_layout layout = matching::matcher_layout()) {
  const matching::matched done =
      matching::find_sequences(block, input, block_writer{out, capacity}, scratch, layout);
  const u32 literals = input.size - done.covered;
  const u32 size = done.extent.of[0] + 1 + block_writer::extension_bytes(literals) + literals;
  if (size > capacity) return size;

  std::byte* const token = out + done.extent.of[0];
  if (block.thread() == 0) *token = static_cast<std::byte>(lesser(literals, extended) << 4);
  std::byte* const to =
      block_writer::write_extension(token + 1, literals, block.thread(), block.size());
  simt::copy_bytes(block.thread(), block.size(), to, input.data + done.covered, literals);
  return size;
}

}  // namespace warppack::codecs::lz4
