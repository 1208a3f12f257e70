#include "warppack/codecs/zero_runs/codec.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace warppack::codecs::zero_runs {
namespace {

constexpr std::array<std::string_view, 1> ports{"symbols"};

needs needs_of(const stage& self) {
  const u32 top_bits = format::padded(ceil_div(self.input.capacity, 8U));
  return {.ports = {{dtype::u8, self.input.capacity}},
          .section = top_bits,
          .staging = top_bits,
          .encode_scratch = scratch_bytes,
          .decode_scratch = scratch_bytes};
}

/// A bit for each of the next 64 bytes, or of all that are `left`.
u64 nonzero_mask(const std::byte* bytes, u32 left) {
  u64 mask = 0;
  if (left >= 64) {
    for (u32 at = 0; at < 64; at += 4) mask |= u64{nonzero_bytes(load_le<u32>(bytes + at))} << at;
  } else {
    for (u32 at = 0; at < left; ++at) mask |= u64{bytes[at] != std::byte{}} << at;
  }
  return mask;
}

u32 encode(step& work, std::byte* section) {
  const auto [bytes, size] = work.values;
  std::byte* next = work.ports[0].data;
  u32 run_start = 0;
  u32 tops = 0;
  for (u32 first = 0; first < size; first += 64) {
    for (u64 mask = nonzero_mask(bytes + first, size - first); mask != 0; mask &= mask - 1) {
      const u32 at = first + static_cast<u32>(std::countr_zero(mask));
      const auto literal = static_cast<u32>(bytes[at]);
      write_digits(next, at - run_start);
      *next++ = static_cast<std::byte>(symbol_of(literal));
      run_start = at + 1;
      if (symbol_of(literal) != top) continue;
      if (tops % 8 == 0) section[tops / 8] = {};
      section[tops / 8] |= static_cast<std::byte>(literal % 2 << tops % 8);
      ++tops;
    }
  }
  work.ports[0].size = static_cast<u32>(next - work.ports[0].data);
  return ceil_div(tops, 8U);
}

bool decode(const step& work, std::span<const std::byte> section) {
  const auto [bytes, size] = work.values;
  std::fill_n(bytes, size, std::byte{});
  u64 made = 0;
  u32 place = 0;
  u32 tops = 0;
  // Digits and literals alternate unpredictably, so both take one path: a digit writes a zero.
  for (const std::byte stored : std::span(work.ports[0].data, work.ports[0].size)) {
    const auto symbol = static_cast<u32>(stored);
    const u32 if_digit = 0 - u32{symbol < first_literal};
    u32 value = (symbol - 1) & ~if_digit;
    if (symbol == top) {
      if (tops / 8 >= section.size()) return false;
      value = top_literal(section.data(), tops++);
    }
    made += zeros_of(symbol & if_digit, place & if_digit);
    if (made > size) return false;
    bytes[made - 1] = static_cast<std::byte>(value);
    place = (place + 1) & if_digit;
  }
  return section.size() == ceil_div(tops, 8U);
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "zero_runs",
    .ports = ports,
    .accepts = [](dtype) { return true; },
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
};

}  // namespace warppack::codecs::zero_runs
