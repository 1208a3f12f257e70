// The device's memory, laid out where the host can size it.
#pragma once

#include "warppack/codecs/fsst/training.hpp"
#include "warppack/codecs/step.hpp"

namespace warppack::codecs::fsst {

/// A warp parses a *batch* of pieces at once.
inline constexpr u32 batch_pieces = 32;
inline constexpr u32 batch_bytes = batch_pieces * piece_bytes;

/// A piece, and then its codes over it. Loads pass its end by two words, and a third puts the
/// next piece in other banks.
struct piece_buffer {
  u32 words[piece_bytes / 4 + 3];
};

struct training_scratch {
  /// A hash table with room for every pair of a sample: the pair, and below it its count.
  u32 pairs[sample::most_slices * sample::most_tokens];
  u32 bids[symbol_table::slots];
  u32 uses[use_counters];
  u32 of_grade[bid::top_grade + 1];
  symbol winners[most_symbols];
  u32 sums[max_warps];
};

struct alignas(16) encode_scratch {
  symbol_table table;
  union {
    training_scratch training;
    piece_buffer pieces[max_warps * batch_pieces];
  };
};

/// Staging starts with the section's preamble.
struct staging_layout {
  u32 patch_counts;  ///< A `u32` for each strip.
  u32 patched;       ///< A bit for each byte of text.
  u32 codes;         ///< Each strip's start where its text does.
  u32 total_bytes;

  WARPPACK_HOST_DEVICE explicit staging_layout(u32 text_bytes)
      : patch_counts(most_preamble_bytes(strip_count(text_bytes))),
        patched(patch_counts + format::padded(4 * strip_count(text_bytes))),
        codes(patched + align_up<batch_bytes>(text_bytes) / 8),
        total_bytes(codes + format::padded(text_bytes)) {}
};

/// With a copy of the symbols for each lane of half a warp, no look-ups meet in a bank.
inline constexpr u32 spread_copies = 16;

/// The text that a warp makes of a *row* of codes, after what it has kept of the row before.
struct alignas(16) row_buffer {
  /// It writes whole multiples of this to the array.
  static constexpr u32 line_bytes = 128;

  std::byte text[line_bytes + 32 * group_codes * longest_symbol];
};

}  // namespace warppack::codecs::fsst
