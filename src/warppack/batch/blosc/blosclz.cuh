// BloscLZ, Blosc's own codec. A run starts with a control byte. Below 32, one more than that many
// literals follow. Otherwise it is a match: its high three bits start the length, and its low five
// the offset.
#pragma once

#include "warppack/batch/decoding/decoder.cuh"

namespace warppack::batch::blosc {

/// A token is a match, some literals, or literals and the match after them.
struct blosclz_format {
  static constexpr u32 shortest_token = 2;
  static constexpr codecs::matching::reach offsets = codecs::matching::reach::far;
  /// A stream always starts with literals, and keeps a version in that byte's high bits.
  static constexpr u32 first_byte_mask = 31;
  static constexpr bool has_shortcuts = true;

  static constexpr u32 first_match = 32;
  /// From this control byte on, bytes are added to the length until one is not 255.
  static constexpr u32 first_long_match = 7 << 5;
  /// After this offset come two more bytes to add to it, the high one first.
  static constexpr u32 far_offset = 8191;

  WARPPACK_DEVICE static u32 short_size(u32 first, u32, const u8* bytes) {
    u32 size = first < first_match ? 2 + first : 0;
    const u32 control = bytes[size];
    if (control < first_match) return size;
    if (control >= first_long_match && bytes[++size] == 255) return 0;
    return size + (((control & 31) << 8 | bytes[size + 1]) == far_offset ? 4 : 2);
  }

  WARPPACK_DEVICE static u32 skip(const u8* bytes, u32 place, u32 end) {
    if (bytes[place] < first_match) place += 2 + bytes[place];
    const u32 control = bytes[place];
    if (control < first_match) return place;
    for (bool more = control >= first_long_match; more && place < end;)
      more = bytes[++place] == 255;
    return place + (((control & 31) << 8 | bytes[place + 1]) == far_offset ? 4 : 2);
  }

  template <class ByteAt>
  WARPPACK_DEVICE static bool read(const ByteAt& byte_at, u32 size, u32& at,
                                   codecs::matching::sequence& into) {
    const auto take = [&] { return at++ < size ? byte_at(at - 1) : 0; };
    into = {};
    if (byte_at(at) < first_match) {
      into.literals = 1 + take();
      into.literals_at = at;
      at += into.literals;
      if (at >= size || byte_at(at) < first_match) return at <= size;
    }
    const u32 control = take();
    into.match = 2 + (control >> 5);
    WARPPACK_NO_UNROLL
    for (u32 more = control >= first_long_match ? 255 : 0; more == 255; into.match += more) {
      more = into.match > max_chunk_bytes ? 0 : take();
    }
    into.offset = (control & 31) << 8 | take();
    if (into.offset == far_offset) {
      into.offset += take() << 8;
      into.offset += take();
    }
    ++into.offset;
    // c-blosc never ends a stream with a match, and would drop it.
    return at < size && into.match <= max_chunk_bytes;
  }
};

}  // namespace warppack::batch::blosc
