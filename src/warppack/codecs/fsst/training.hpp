// The rules by which a tile gets its symbols. They depend on no order of counting, so a CPU and a
// block of threads come to the same table.
//
// It starts as the 256 bytes. Each round parses a sample, and counts the symbols and the pairs of
// neighbours. These then *bid* for their slots with the bytes that they would save. The 256 highest
// of the winning bids are the next table.
#pragma once

#include "warppack/codecs/fsst/symbol_table.hpp"

namespace warppack::codecs::fsst {

inline constexpr u32 training_rounds = 6;

/// The first tokens from a place in each of the text's equal slices.
class sample {
 public:
  static constexpr u32 most_slices = 256;
  static constexpr u32 most_tokens = 32;

  WARPPACK_HOST_DEVICE sample(u32 text_bytes, u32 round)
      : slices_(lesser(greater(text_bytes / least_slice_bytes, 1U), most_slices)),
        slice_bytes_(text_bytes / slices_),
        skipped_((greater(slice_bytes_, least_slice_bytes) - least_slice_bytes) * round /
                 training_rounds),
        // The early rounds need to find only the commonest pairs.
        tokens_(most_tokens >> lesser((training_rounds - round) / 2, 2U)) {}

  WARPPACK_HOST_DEVICE u32 slices() const { return slices_; }
  WARPPACK_HOST_DEVICE u32 tokens() const { return tokens_; }
  WARPPACK_HOST_DEVICE u32 begin(u32 slice) const { return slice * slice_bytes_ + skipped_; }
  WARPPACK_HOST_DEVICE u32 end(u32 slice) const { return (slice + 1) * slice_bytes_; }

 private:
  static constexpr u32 least_slice_bytes = 64;

  u32 slices_;
  u32 slice_bytes_;
  u32 skipped_;
  u32 tokens_;
};

/// A use is counted under its byte if the token is one, and else under `most_symbols` + its code.
inline constexpr u32 use_counters = 2 * most_symbols;

WARPPACK_HOST_DEVICE u32 counter_of(token taken, u64 text) {
  return blend_bits(0 - u32{taken.length() == 1}, static_cast<u8>(text),
                    most_symbols + taken.code());
}

/// A gain, in quarters of a byte, and below it who bids. The greater word wins, and 0 is no bid.
struct bid {
  u32 word;

  /// Tables are chosen by gains up to this.
  static constexpr u32 top_grade = 255;
  /// A pair that the sample has less often is chance.
  static constexpr u32 fewest_pairs = 2;

  /// A byte saves a patch each time, and a longer symbol a code.
  WARPPACK_HOST_DEVICE static bid of_counter(u32 counter, u32 uses) {
    return of(uses * (counter < most_symbols ? 16 : 4), counter);
  }

  /// The text's first byte always gets a symbol, so that there is one to stand in for others.
  WARPPACK_HOST_DEVICE static bid of_first_byte(std::byte value) {
    return of(most_gain, static_cast<u32>(value));
  }

  /// `pair` has the first code in its high byte. It would take uses from other symbols, and after
  /// the last round nothing makes up for those.
  WARPPACK_HOST_DEVICE static bid of_pair(u32 pair, u32 uses, u32 round) {
    return of(uses * (round + 1 < training_rounds ? 3 : 2), is_pair | pair);
  }

  WARPPACK_HOST_DEVICE u32 grade() const { return lesser(word >> bidder_bits, top_grade); }

  WARPPACK_HOST_DEVICE symbol bidder(const symbol* symbols) const {
    const symbol last = symbols[word & 0xff];
    if ((word & is_pair) == 0) return (word & most_symbols) == 0 ? symbol::of(word, 1) : last;
    const symbol first = symbols[word >> 8 & 0xff];
    return symbol::of(first.bytes() | last.word << first.bits(),
                      lesser(first.length() + last.length(), longest_symbol));
  }

 private:
  static constexpr u32 bidder_bits = 17;
  static constexpr u32 is_pair = 1 << 16;
  static constexpr u32 most_gain = ~0U >> bidder_bits;

  WARPPACK_HOST_DEVICE static bid of(u32 gain, u32 bidder) {
    return {gain == 0 ? 0 : lesser(gain, most_gain) << bidder_bits | bidder};
  }
};

/// Whether two neighbours are counted as a pair. A patch has no code to name it by.
WARPPACK_HOST_DEVICE bool can_start_pair(token first) {
  return first.is_within(longest_symbol - 1);
}

/// A table takes the bids above a grade, and the first few of that grade. Its codes are in the
/// order of their slots.
struct cutoff {
  u32 grade;
  u32 ties;
};

}  // namespace warppack::codecs::fsst
