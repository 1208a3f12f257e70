#include "warppack/codecs/ans/stream.hpp"

#include <algorithm>

namespace warppack::codecs::ans {

u32 encode_stream(const u32* ranges, u32 prob_bits, std::span<const std::byte> symbols,
                  std::byte* out) {
  const auto length = static_cast<u32>(symbols.size());
  const auto tail = symbols.subspan(last_row_of(length));
  std::array<std::byte, row_symbols> last_row{};
  std::ranges::copy(tail, last_row.begin());

  lane_states states{};
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    states[lane] = first_state(load_le<u32>(&last_row[4 * lane]));
  }
  u32 word_count = 0;
  for (const std::size_t index : {1U, 0U}) {
    for (std::size_t lane = 0; 4 * lane + index < tail.size(); ++lane) {
      const u32 range = ranges[static_cast<u8>(tail[4 * lane + index])];
      word_count = encode_symbol(range, prob_bits, states[lane], out, word_count);
    }
  }
  word_count = encode_rows(ranges, prob_bits, symbols.data(), length, states, out, word_count);

  if (is_futile(word_count, length)) {
    std::fill(std::ranges::copy(symbols, out).out, out + align_up<16>(length), std::byte{});
    return raw_stream;
  }
  const u32 word_bytes = 2 * word_count;
  std::fill(out + word_bytes, out + align_up<16>(word_bytes), std::byte{});
  store_le(out + align_up<16>(word_bytes), states);
  return word_count;
}

bool decode_stream(const u32* entries, u32 prob_bits, const std::byte* stream, u32 word_count,
                   std::span<std::byte> symbols) {
  if (word_count == raw_stream) {
    std::copy_n(stream, symbols.size(), symbols.data());
    return true;
  }
  const auto length = static_cast<u32>(symbols.size());
  auto states = load_le<lane_states>(stream + align_up<16>(2 * word_count));
  if (!std::ranges::all_of(states, is_state) ||
      !decode_rows(entries, prob_bits, symbols.data(), length, states, stream, word_count)) {
    return false;
  }

  const auto tail = symbols.subspan(last_row_of(length));
  std::array<std::byte, row_symbols> last_row{};
  for (const std::size_t index : {0U, 1U}) {
    for (std::size_t lane = lanes; lane-- > 0;) {
      const std::size_t at = 4 * lane + index;
      if (at < tail.size() &&
          !decode_symbol(entries, prob_bits, states[lane], stream, word_count, last_row[at])) {
        return false;
      }
    }
  }
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    store_le(&last_row[4 * lane + 2], static_cast<u16>(carried_symbols(states[lane]) >> 16));
  }
  std::copy_n(last_row.begin(), tail.size(), tail.begin());
  return word_count == 0 && std::ranges::all_of(states, is_first_state);
}

}  // namespace warppack::codecs::ans
