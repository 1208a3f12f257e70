// The CPU's inner loops: the whole rows of a stream, with the 32 states in vector registers.
#pragma once

#include <array>

#include "warppack/codecs/ans/coder.hpp"

namespace warppack::codecs::ans {

using lane_states = std::array<u32, lanes>;

/// How far past its last word a vector may write.
inline constexpr u32 vector_overrun_bytes = 32;

/// start << 16 | frequency, the entry that `encode_rows` looks up for each symbol.
constexpr u32 symbol_range(u32 start, u32 frequency) { return start << 16 | frequency; }

/// One lane's step of encoding. Returns the new word count.
inline u32 encode_symbol(u32 range, u32 prob_bits, u32& state, std::byte* words, u32 word_count) {
  const u32 frequency = range & 0xffff;
  if (state >> (31 - prob_bits) >= frequency) {
    store_le(words + std::size_t{2} * word_count++, static_cast<u16>(state));
    state >>= 16;
  }
  state = (state / frequency << prob_bits) + state % frequency + (range >> 16);
  return word_count;
}

/// One lane's step of decoding. Returns false if it needs a word and there is none.
inline bool decode_symbol(const u32* entries, u32 prob_bits, u32& state, const std::byte* words,
                          u32& word_count, std::byte& symbol) {
  const u32 entry = entries[state & ((1U << prob_bits) - 1)];
  symbol = static_cast<std::byte>(entry);
  state = pop(state, entry, prob_bits);
  // No branch on the state, which no predictor can foresee. The word past the last is a state's.
  const u32 taken = state < lowest_state ? 1 : 0;
  if (taken > word_count) return false;
  word_count -= taken;
  state = state << 16 * taken | load_le<u16>(words + std::size_t{2} * word_count) * taken;
  return true;
}

/// Encodes the rows before a stream's last, backwards, and returns the new word count. Stops within
/// a row of becoming futile.
u32 encode_rows(const u32* ranges, u32 prob_bits, const std::byte* symbols, u32 length,
                lane_states& states, std::byte* words, u32 word_count);

/// Decodes the rows before a stream's last. Returns false if the words run out. May read 16 bytes
/// past the words, where the states are.
bool decode_rows(const u32* entries, u32 prob_bits, std::byte* symbols, u32 length,
                 lane_states& states, const std::byte* words, u32& word_count);

}  // namespace warppack::codecs::ans
