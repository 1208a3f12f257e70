// The arithmetic of one rANS step, and the geometry of a stream.
#pragma once

#include "warppack/core/integer.hpp"

namespace warppack::codecs::ans {

inline constexpr u32 alphabet = 256;
inline constexpr u32 lanes = 32;
inline constexpr u32 default_prob_bits = 10;

/// A lane codes a quad of consecutive symbols in each row, so it moves whole words.
inline constexpr u32 row_symbols = 4 * lanes;

/// States stay in [2^15, 2^31). The spare top bit makes a 32-bit reciprocal exact, and lets a CPU
/// use its signed vector comparisons.
inline constexpr u32 lowest_state = 1U << 15;
inline constexpr u32 state_bytes = 4 * lanes;

/// The word count that marks a stream whose symbols are stored as they are.
inline constexpr u32 raw_stream = 0xffff;

/// A stage's settings, by name. The stage's type stays unnamed, because NVRTC reads this file.
struct parameters {
  u32 prob_bits;
  bool shared_table;
  u32 stream_bits;
  u32 capacity;  ///< The most symbols in a section.

  WARPPACK_HOST_DEVICE constexpr parameters(u32 bits_of_stream, u32 most_symbols)
      : prob_bits(default_prob_bits),
        shared_table(false),
        stream_bits(bits_of_stream),
        capacity(most_symbols) {}

  template <class Stage>
  WARPPACK_HOST_DEVICE parameters(const Stage& self)
      : prob_bits(self.settings[0]),
        shared_table(self.settings[1] != 0),
        stream_bits(self.settings[2]),
        capacity(self.input.capacity) {}

  WARPPACK_HOST_DEVICE constexpr u32 slots() const { return 1U << prob_bits; }
  WARPPACK_HOST_DEVICE constexpr u32 stream_count(u32 symbols) const {
    return (symbols + (1U << stream_bits) - 1) >> stream_bits;
  }
  WARPPACK_HOST_DEVICE constexpr u32 stream_start(u32 stream) const {
    return stream << stream_bits;
  }
  WARPPACK_HOST_DEVICE constexpr u32 stream_length(u32 stream, u32 symbols) const {
    return lesser(1U << stream_bits, symbols - stream_start(stream));
  }
};

/// Where the last row of a stream of `length` symbols starts. Only that row can be partial.
WARPPACK_HOST_DEVICE u32 last_row_of(u32 length) {
  return (length - 1) / row_symbols * row_symbols;
}

WARPPACK_HOST_DEVICE constexpr u32 stored_bytes(u32 word_count, u32 length) {
  if (word_count == raw_stream) return align_up<16>(length);
  return align_up<16>(2 * word_count) + state_bytes;
}

/// Whether a stream that has reached `word_count` words is to be stored raw instead.
WARPPACK_HOST_DEVICE bool is_futile(u32 word_count, u32 length) {
  return align_up<16>(2 * word_count) + state_bytes >= align_up<16>(length);
}

/// An encoder's first state would be 16 wasted bits, so it carries the upper two symbols of the
/// lane's last quad.
WARPPACK_HOST_DEVICE u32 first_state(u32 last_quad) { return lowest_state + (last_quad >> 16); }

WARPPACK_HOST_DEVICE bool is_first_state(u32 state) { return state - lowest_state <= 0xffff; }

WARPPACK_HOST_DEVICE u32 carried_symbols(u32 state) { return (state - lowest_state) << 16; }

WARPPACK_HOST_DEVICE bool is_state(u32 state) { return state >= lowest_state && state >> 31 == 0; }

/// All that an encoder needs of a symbol, in one 8-byte load.
///
/// From the top, `fields` has a clear bit, the `others` in `prob_bits` bits, the start, and in 5
/// bits the divider's shift. The others are the slots that the symbol lacks.
///
/// The start is in 13 bits from bit 5. At the default precision it is instead *spread*, so that one
/// dot product of the bytes adds it to a state: it is `127 * (byte 2 - byte 0) + byte 1`.
struct alignas(8) encoding {
  u32 multiplier;
  u32 fields;

  WARPPACK_HOST_DEVICE static bool spreads(u32 prob_bits) { return prob_bits == default_prob_bits; }

  WARPPACK_HOST_DEVICE static encoding of(u32 start, u32 frequency, u32 prob_bits) {
    const u32 slots = 1U << prob_bits;
    // No 32-bit multiplier divides by one. The largest gives state - 1, and the start makes up.
    const divider by = frequency > 1 ? divider::by(frequency) : divider{~0U, 0};
    if (frequency <= 1) start += slots - 1;
    const u32 top = (slots - greater(frequency, 1U)) << (31 - prob_bits);
    if (!spreads(prob_bits)) return {by.multiplier, top | start << 5 | by.shift};
    // Byte 0 cancels what byte 2 has of the others, and byte 2 the shift in byte 0.
    const u32 lowest = (top >> 16 & 0xe0) | by.shift;
    return {by.multiplier, top | (start / 127 + by.shift) << 16 | start % 127 << 8 | lowest};
  }

  /// Whether `state` must give up its low 16 bits before it takes this symbol.
  WARPPACK_HOST_DEVICE bool overflows(u32 state, u32 prob_bits) const {
    return state > ((fields ^ 0x7fffffffU) | 0x7fffffffU >> prob_bits);
  }

  /// (state / frequency) * slots + state % frequency + start.
  template <bool IsSpread>
  WARPPACK_HOST_DEVICE u32 push(u32 state, u32 prob_bits) const {
    const u32 quotient = multiply_high(state, multiplier) >> (fields & 31);
    const u32 others = fields >> (31 - prob_bits);
    if constexpr (IsSpread) return quotient * others + add_dot_product(state, fields, 0x007f0181);
    // `fields >> 5` brings `others` along with the start, and the smaller quotient takes it back.
    return (quotient - (1U << (26 - prob_bits))) * others + (state + (fields >> 5));
  }
};

/// All that a decoder needs of a slot, in one word: frequency << 20 | offset << 8 | symbol, where
/// offset is the slot's rank among its symbol's.
WARPPACK_HOST_DEVICE constexpr u32 slot_entry(u32 symbol, u32 frequency, u32 offset) {
  return frequency << 20 | offset << 8 | symbol;
}

/// frequency * (state / slots) + offset. The 4096 takes back the frequency that `entry >> 8`
/// brings along, which is cheaper than masking it off.
WARPPACK_HOST_DEVICE u32 pop(u32 state, u32 entry, u32 prob_bits) {
  return (entry >> 20) * ((state >> prob_bits) - 4096) + (entry >> 8);
}

}  // namespace warppack::codecs::ans
