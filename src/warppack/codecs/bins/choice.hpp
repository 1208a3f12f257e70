// How encoders choose a tile's bins and its common values, both from samples.
#pragma once

#include "warppack/codecs/bins/alphabet.hpp"
#include "warppack/codecs/statistics/information.hpp"
#include "warppack/codecs/statistics/samples.hpp"

namespace warppack::codecs::bins {

/// A warp has a lane for each of these. Each sample makes an offer, and the lowest wins.
inline constexpr u32 bin_samples = 32;

/// `at(j)` is sample j's magnitude. Those with a bit in `repeats` do not count: they will be common
/// values, and the bins are for the others.
template <class Word, class At>
struct sampled_bins {
  static constexpr u32 width = alphabet<Word>::width;

  At at;
  u32 repeats = 0;

  WARPPACK_VISITOR bool is_repeat(u32 sample, Word own) const {
    bool found = false;
    WARPPACK_UNROLL_BY(8)
    for (u32 other = 0; other < bin_samples; ++other) found |= at(other) == own && other < sample;
    return found;
  }

  /// The centre is the sample whose distances to the others are shortest, in bits.
  WARPPACK_VISITOR u32 centre_offer(u32 sample, Word own) const {
    u32 bits = 0;
    WARPPACK_UNROLL
    for (u32 other = 0; other < bin_samples; ++other) {
      const u32 length = length_of(static_cast<Word>(at(other) - own));
      bits += counts(other) ? length : 0;
    }
    return bits * bin_samples + sample;
  }

  /// Each sample proposes its own low zeros as the shift.
  WARPPACK_VISITOR static u32 shift_of(Word own, Word centre) {
    const auto distance = static_cast<Word>(own - centre);
    return bit_length(static_cast<Word>(distance == 0 ? 0 : ~distance & (distance - 1)));
  }

  /// A sample that has as many low zeros saves them, and any other escapes. Modulo 2^32.
  WARPPACK_VISITOR u32 saved_by(u32 shift, u32 sample, Word own, Word centre) const {
    constexpr u32 escape_symbol_bits = 8;
    if (!counts(sample) || own == centre) return 0;
    return shift_of(own, centre) >= shift
               ? shift
               : length_of(static_cast<Word>(own - centre)) - width - escape_symbol_bits;
  }

  /// From the sum of those.
  WARPPACK_VISITOR static u32 shift_offer(u32 shift, u32 saved) {
    constexpr i32 least_saving = 24;
    return static_cast<i32>(saved) < least_saving ? ~0U << 8 : ~saved << 8 | shift;
  }

  /// No bin need be narrower than the gap between the centre and its nearest neighbour.
  WARPPACK_VISITOR u32 grain_offer(u32 sample, Word own, u32 centre_sample, Word centre) const {
    if (!counts(sample) || sample == centre_sample) return width;
    return greater(length_of(static_cast<Word>(own - centre)), 1U) - 1;
  }

  WARPPACK_VISITOR static head head_for(Word centre, u32 shift_offered, u32 grain_offered) {
    const auto shift = static_cast<u8>(shift_offered);
    return {centre, 0, shift, greater(static_cast<u8>(grain_offered % width), shift), 0, 0};
  }

 private:
  WARPPACK_VISITOR bool counts(u32 sample) const { return (repeats >> sample & 1) == 0; }

  WARPPACK_VISITOR static u32 length_of(Word distance) {
    const auto sign = static_cast<std::make_signed_t<Word>>(distance) >> (width - 1);
    return bit_length(static_cast<Word>(distance ^ static_cast<Word>(sign)));
  }
};

/// This leaves integers enough bins for 2^19 grains on each side, and floats for 2^10.
inline constexpr u32 most_commons = 108;

/// Common values are found in a hash table. The first sample to reach a slot owns it, and those
/// that equal it are counted there.
struct tally {
  static constexpr u32 slot_bits = 10;
  static constexpr u32 slots = 1 << slot_bits;

  /// `claim(owner)` plus a count. Once values are chosen, a slot has its symbol, or 0.
  u32 of_slot[slots];

  WARPPACK_HOST_DEVICE static u32 samples_in(u32 count) { return lesser(count / 4, slots); }
  WARPPACK_HOST_DEVICE static u32 claim(u32 sample) { return (slots - sample) << 16; }
  WARPPACK_HOST_DEVICE static u32 owner_of(u32 slot) { return slots - (slot >> 16); }
  WARPPACK_HOST_DEVICE static u32 count_of(u32 slot) { return slot & 0xffff; }

  template <class Word>
  WARPPACK_HOST_DEVICE static u32 slot_for(Word value) {
    const u32 mixed = static_cast<u32>(value) + static_cast<u32>(u64{value} >> 32) * 0x85ebca6bU;
    return (mixed ^ mixed >> 15) * 0x9e3779b1U >> (32 - slot_bits);
  }

  /// The bits that a symbol of its own would save a slot's owner among the samples. The owner
  /// itself and half a bit are left out, or chance would make many values look common. `of_bin`
  /// counts the samples in each bin.
  template <class Word>
  WARPPACK_HOST_DEVICE static u32 saving(u32 slot, const Word* values, u32 count,
                                         const alphabet<Word>& bins, const u32* of_bin) {
    if (count_of(slot) < 2) return 0;
    const u32 repeats = count_of(slot) - 1;
    const u32 symbol = bins.symbol_of(values[sample_position(owner_of(slot), count)]);
    const u32 before = static_cast<u32>(bins.bin_of(symbol).bits) * one_bit;
    const u32 after = logarithm(of_bin[symbol]) - logarithm(repeats) + one_bit / 2;
    return repeats * (before - lesser(before, after)) / one_bit;
  }

  /// The bar that a saving must reach rises until few enough do.
  static constexpr u32 first_bar = 10;
  WARPPACK_HOST_DEVICE static u32 next_bar(u32 bar) { return bar + bar / 4; }
};

}  // namespace warppack::codecs::bins
