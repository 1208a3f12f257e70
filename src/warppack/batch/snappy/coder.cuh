// A block encodes or decodes one raw Snappy stream: its size, and then literals and copies.
#pragma once

#include "warppack/batch/decoding/byte_string.cuh"
#include "warppack/batch/decoding/decoder.cuh"
#include "warppack/codecs/matching/matcher.cuh"

namespace warppack::batch::snappy {

namespace matching = codecs::matching;
using matching::sequence;

/// The low two bits of an element's first byte.
enum element_kind : u8 { literal, short_copy, copy, far_copy };

/// A literal's first byte holds its length less one if that is below this. From here on it says how
/// many bytes do.
inline constexpr u32 first_long_literal = 60;
inline constexpr u32 longest_copy = 64;

/// A token is a copy, a literal, or a literal and the copy after it.
struct token_format {
  static constexpr u32 shortest_token = 2;
  static constexpr matching::reach offsets = matching::reach::far;
  static constexpr u32 first_byte_mask = 0xff;
  static constexpr bool has_shortcuts = true;

  /// 0 for a literal.
  WARPPACK_DEVICE static u32 copy_size(u32 tag) {
    return simt::permute_bytes(0x05030200, 0, tag & 3);
  }

  WARPPACK_DEVICE static u32 short_size(u32 tag, u32 second, const u8* bytes) {
    constexpr u32 too_long = matching::longest_short_token - 4;
    const u32 long_size = tag >> 2 == first_long_literal ? lesser(3 + second, too_long) : too_long;
    const u32 literal_size = tag >> 2 < first_long_literal ? 2 + (tag >> 2) : long_size;
    const u32 copy_at = (tag & 3) == literal ? literal_size : 0;
    const u32 size = copy_at + copy_size(bytes[copy_at]);
    return copy_at == too_long ? 0 : size;
  }

  WARPPACK_DEVICE static u32 skip(const u8* bytes, u32 place, u32 end) {
    const u32 tag = bytes[place];
    if ((tag & 3) != literal) return place + copy_size(tag);
    u32 last = tag >> 2;
    ++place;
    if (last >= first_long_literal) {
      last = lesser(read_long_length([=](u32 at) -> u32 { return bytes[at]; }, tag, place), end);
    }
    place += last + 1;
    return place < end ? place + copy_size(bytes[place]) : place;
  }

  /// Less one. Moves `at` past it.
  template <class ByteAt>
  WARPPACK_DEVICE static u32 read_long_length(const ByteAt& byte_at, u32 tag, u32& at) {
    u32 last = 0;
    WARPPACK_NO_UNROLL
    for (u32 i = 0; i <= (tag >> 2) - first_long_literal; ++i) last |= byte_at(at++) << 8 * i;
    return last;
  }

  template <class ByteAt>
  WARPPACK_DEVICE static bool read(const ByteAt& byte_at, u32 size, u32& at, sequence& into) {
    into = {};
    u32 tag = byte_at(at);
    if ((tag & 3) == literal) {
      u32 last = tag >> 2;
      ++at;
      if (last >= first_long_literal) {
        if (last - first_long_literal >= size - at) return false;
        last = read_long_length(byte_at, tag, at);
      }
      if (last >= size - at) return false;
      into.literals_at = at;
      into.literals = last + 1;
      at += into.literals;
      if (at == size) return true;
      tag = byte_at(at);
      if ((tag & 3) == literal) return true;
    }
    const u32 first = at;
    at += copy_size(tag);
    if (at > size) return false;
    const bool is_short = (tag & 3) == short_copy;
    into.match = is_short ? 4 + (tag >> 2 & 7) : 1 + (tag >> 2);
    into.offset = byte_at(first + 1) | (is_short ? tag >> 5 : byte_at(first + 2)) << 8;
    if ((tag & 3) == far_copy) into.offset |= byte_at(first + 3) << 16 | byte_at(first + 4) << 24;
    return true;
  }
};

struct decoder : token_decoder<token_format> {
  using token_decoder::token_decoder;

  WARPPACK_DEVICE static verdict decode(simt::block block, const chunk& one) {
    const byte_string input{one.input, one.size};
    u64 size = 0;
    u32 at = 0;
    WARPPACK_NO_UNROLL
    for (bool goes_on = true; goes_on; ++at) {
      if (at == input.size || at == 5) return {};
      size |= u64{input.byte(at) & 0x7f} << 7 * at;
      goes_on = input.byte(at) >= 0x80;
    }
    if (size >> 32 != 0 || size > most_snappy_output(input.size)) return {};
    if (size > lesser(one.capacity, u32{max_chunk_bytes})) return verdict::of_size(size);

    at = simt::warp{}.shuffle(at, 0);
    const u32 stated = simt::warp{}.shuffle(static_cast<u32>(size), 0);
    const verdict made =
        token_decoder::decode(block, {one.input + at, one.size - at, one.output, stated});
    return made.size == stated ? made : verdict{};
  }
};

/// The matcher's writer for Snappy. Its one measure is bytes.
struct element_writer {
  static constexpr u32 measures = 1;

  std::byte* out;
  u32 capacity;

  WARPPACK_DEVICE static u32 length_bytes(u32 literals) {
    return literals <= first_long_literal ? 0 : ceil_div(bit_length(literals - 1), 8U);
  }

  WARPPACK_DEVICE static u32 literal_size(u32 literals) {
    return literals == 0 ? 0 : 1 + length_bytes(literals) + literals;
  }

  /// A long match is cut into whole copies and a last one.
  WARPPACK_DEVICE static u32 whole_copies(const sequence& one) {
    return (one.match - 1) / longest_copy;
  }

  WARPPACK_DEVICE static bool ends_in_short_copy(const sequence& one) {
    return one.match % longest_copy - 4 < 8 && one.offset < 2048;
  }

  WARPPACK_DEVICE static matching::output_extent extent_of(const sequence& one) {
    return {
        {literal_size(one.literals) + 3 * whole_copies(one) + (ends_in_short_copy(one) ? 2 : 3)}};
  }

  WARPPACK_DEVICE bool fits(matching::output_extent end) const { return end.of[0] <= capacity; }

  WARPPACK_DEVICE static void write_literal_head(std::byte* to, u32 literals) {
    if (literals == 0) return;
    const u32 count = length_bytes(literals);
    *to++ =
        static_cast<std::byte>((count == 0 ? literals - 1 : first_long_literal + count - 1) << 2);
    WARPPACK_NO_UNROLL
    for (u32 i = 0; i < count; ++i) to[i] = static_cast<std::byte>((literals - 1) >> 8 * i);
  }

  WARPPACK_DEVICE std::byte* write(matching::output_extent at, const sequence& one) const {
    write_literal_head(out + at.of[0], one.literals);
    std::byte* const copies = out + at.of[0] + literal_size(one.literals);
    std::byte* to = copies;
    WARPPACK_NO_UNROLL
    for (u32 left = one.match; left != 0; to += 3) {
      const u32 length = lesser(left, longest_copy);
      left -= length;
      to[1] = static_cast<std::byte>(one.offset);
      if (left == 0 && ends_in_short_copy(one)) {
        to[0] = static_cast<std::byte>(one.offset >> 8 << 5 | (length - 4) << 2 | short_copy);
      } else {
        to[0] = static_cast<std::byte>((length - 1) << 2 | copy);
        to[2] = static_cast<std::byte>(one.offset >> 8);
      }
    }
    return copies - one.literals;
  }
};

/// Returns the stream's size. If that is more than `capacity`, the stream is incomplete and nothing
/// was written past it. `scratch` is as `matcher_layout` says.
WARPPACK_DEVICE u32 encode(simt::block block, matching::match_input input, std::byte* out,
                           u32 capacity, std::byte* scratch) {
  const u32 header = ceil_div(bit_length(input.size | 1), 7U);
  const u32 skipped = lesser(header, capacity);
  const matching::matched done = matching::find_sequences(
      block, input, element_writer{out + skipped, capacity - skipped}, scratch);
  const u32 literals = input.size - done.covered;
  const u32 size = header + done.extent.of[0] + element_writer::literal_size(literals);
  if (size > capacity) return size;

  if (block.thread() < header) {
    const u32 goes_on = block.thread() + 1 < header ? 0x80 : 0;
    out[block.thread()] =
        static_cast<std::byte>((input.size >> 7 * block.thread() & 0x7f) | goes_on);
  }
  if (block.thread() == 0) {
    element_writer::write_literal_head(out + header + done.extent.of[0], literals);
  }
  simt::copy_bytes(block.thread(), block.size(), out + size - literals, input.data + done.covered,
                   literals);
  return size;
}

}  // namespace warppack::batch::snappy
