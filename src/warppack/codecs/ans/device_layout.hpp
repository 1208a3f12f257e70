// The device code's working memory, laid out where the host can size it.
#pragma once

#include "warppack/codecs/ans/model.hpp"

namespace warppack::codecs::ans {

inline constexpr u32 no_symbol = alphabet;

/// A table as a block shares it.
struct alignas(16) block_table {
  u16 starts[alphabet + 1];
  bool valid;
  u32 only_symbol;  ///< The symbol that has every slot, or `no_symbol`.
  u32 stored_bytes;
};

struct encode_scratch {
  union {
    u32 counts[alphabet];
    encoding encodings[alphabet];
  };
  block_table table;
};

/// A warp's view of the words that it is about to read: a ring of two chunks, and below it a mirror
/// of the upper one, so that reads which run off the bottom need no wrapping.
struct alignas(16) word_ring {
  static constexpr u32 chunk_bytes = 16 * lanes;
  std::byte bytes[3 * chunk_bytes];
  u16 spare;  ///< Lanes that need no word may load this one, which must not be another warp's.
};

/// Offsets in the decoder's scratch, which starts with a `word_ring` for each warp that decodes.
/// Until the entries are filled, the first ring holds the `block_table`.
struct decode_layout {
  static_assert(sizeof(block_table) <= sizeof(word_ring));

  u32 entries;  ///< A `slot_entry` for each slot.
  u32 total_bytes;

  WARPPACK_HOST_DEVICE constexpr decode_layout(parameters settings, u32 warps)
      : entries(warps * u32{sizeof(word_ring)}),
        total_bytes(entries + u32{sizeof(u32)} * settings.slots()) {}
};

/// The encoder's staging holds a `staging_head`, the preamble, and a slot for each stream.
struct alignas(16) staging_head {
  u32 table_bytes;
  u32 streams;
};

struct staging_layout {
  u32 first_slot = 0;
  u32 slot_bytes = 0;
  u32 total_bytes = 0;

  WARPPACK_HOST_DEVICE constexpr explicit staging_layout(parameters settings) {
    // A row can add four words a lane to a stream that was not yet futile.
    constexpr u32 overrun = 2 * row_symbols - state_bytes;
    const u32 streams = settings.stream_count(settings.capacity);
    first_slot = sizeof(staging_head) + preamble_bytes(max_table_bytes, streams);
    slot_bytes = align_up<16>(settings.stream_length(0, settings.capacity)) + overrun;
    total_bytes = first_slot + streams * slot_bytes;
  }

  WARPPACK_HOST_DEVICE constexpr u32 slot(u32 stream) const {
    return first_slot + stream * slot_bytes;
  }
};

}  // namespace warppack::codecs::ans
