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
};

/// Followed by one `slot_entry` for each slot.
struct decode_scratch {
  word_ring rings[max_warps];
  block_table table;
};

/// The encoder's staging holds a `staging_head`, the preamble, and a slot for each stream.
struct alignas(16) staging_head {
  u32 table_bytes;
  u32 streams;
};

struct staging_layout {
  u32 first_slot;
  u32 slot_bytes;
  u32 total_bytes;

  WARPPACK_HOST_DEVICE explicit staging_layout(const stage& self) {
    // A row can add four words a lane to a stream that was not yet futile.
    constexpr u32 overrun = 2 * row_symbols - state_bytes;
    const parameters settings(self);
    const u32 streams = settings.stream_count(self.input.capacity);
    first_slot = sizeof(staging_head) + preamble_bytes(max_table_bytes, streams);
    slot_bytes = format::padded(settings.stream_length(0, self.input.capacity)) + overrun;
    total_bytes = first_slot + streams * slot_bytes;
  }

  WARPPACK_HOST_DEVICE u32 slot(u32 stream) const { return first_slot + stream * slot_bytes; }
};

}  // namespace warppack::codecs::ans
