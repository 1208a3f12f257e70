// The device code's working memory, laid out where the host can size it.
#pragma once

#include "warppack/codecs/bins/choice.hpp"
#include "warppack/codecs/step.hpp"

namespace warppack::codecs::bins {

struct encode_scratch {
  tally counted;
  u32 sums[max_warps];
  u32 common_bytes;
  head chosen;
};

/// The decoder's table of bins follows this.
struct alignas(16) decode_scratch {
  u32 group_words[2][max_warps];  ///< Rounds take turns, so that each needs one barrier.
};

WARPPACK_HOST_DEVICE constexpr u32 table_bytes(u32 element_bytes) { return 512 * element_bytes; }

/// Offsets in an encoder's staging, which starts with the head and the common values.
struct staging_layout {
  u32 first_words;  ///< Where each warp's offsets start.
  u32 table;
  u32 rows;       ///< For each warp, the words of a row of offsets.
  u32 row_words;  ///< With those that a row shares with its neighbours.
  u32 symbols;
  u32 coder;

  WARPPACK_HOST_DEVICE constexpr staging_layout(u32 element_bytes, u32 most_symbols)
      : first_words(u32{sizeof(head)} + format::padded(most_commons * element_bytes)),
        table(first_words + 4 * max_warps),
        rows(table + table_bytes(element_bytes)),
        row_words(32 * element_bytes + 4),
        symbols(rows + 4 * row_words * max_warps),
        coder(symbols + format::padded(most_symbols)) {}
};

}  // namespace warppack::codecs::bins
