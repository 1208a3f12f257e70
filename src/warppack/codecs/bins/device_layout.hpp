// The device code's working memory, laid out where the host can size it.
#pragma once

#include "warppack/codecs/bins/choice.hpp"
#include "warppack/codecs/step.hpp"

namespace warppack::codecs::bins {

// The table of bins follows either scratch. The encoder's is a `tally`.

struct alignas(16) decode_scratch {
  u32 group_words[2][max_warps];  ///< Rounds take turns, so that each needs one barrier.
};

WARPPACK_HOST_DEVICE constexpr u32 table_bytes(u32 element_bytes) { return 512 * element_bytes; }

/// Offsets in an encoder's staging, which starts with the head and the common values.
struct staging_layout {
  u32 warp_words;  ///< How many each warp's offsets take.
  u32 symbols;
  u32 coder;

  WARPPACK_HOST_DEVICE constexpr staging_layout(u32 element_bytes, u32 most_symbols)
      : warp_words(u32{sizeof(head)} + format::padded(most_commons * element_bytes)),
        symbols(warp_words + 4 * max_warps),
        coder(symbols + format::padded(most_symbols)) {}
};

}  // namespace warppack::codecs::bins
