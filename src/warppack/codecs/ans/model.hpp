// From symbol counts to frequencies, and frequencies to bytes.
//
// Symbols go in 32 groups of 8, so that on a GPU each lane has one group. Everything is in integers
// and written once, which is what makes the two back ends choose the same table.
#pragma once

#include "warppack/codecs/ans/coder.hpp"

namespace warppack::codecs::ans {

inline constexpr u32 group_symbols = 8;
inline constexpr u32 groups = alphabet / group_symbols;
inline constexpr u32 max_width = 13;
inline constexpr u32 width_bytes = groups / 2;
inline constexpr u32 max_table_bytes = width_bytes + groups * max_width;

/// A count on a scale where the total of all counts has 24 bits. A symbol that occurs keeps a
/// weight.
template <class Count>
WARPPACK_HOST_DEVICE u32 weight_of(Count count, Count total) {
  const u32 length = bit_length(total);
  const Count scaled = length > 24 ? count >> (length - 24) : count << (24 - length);
  return count == 0 ? 0 : greater(static_cast<u32>(scaled), 1U);
}

/// The slots that a weight earns at a rate of `rate` / 2^32, rounded to nearest; one at least.
WARPPACK_HOST_DEVICE u32 slots_earned(u32 weight, u32 rate) {
  const auto rounded = static_cast<u32>((u64{weight} * rate + (u64{1} << 31)) >> 32);
  return greater(rounded, lesser(weight, 1U));
}

/// Two close rates: the symbols together earn at most all slots at `low`, and at least all at
/// `high`.
struct rate_bracket {
  u32 low;
  u32 high;
};

/// Sainte-Laguë apportionment, which comes within a hair of the least coded size. Each symbol gets
/// what it earns at `low`. The slots still free go, lowest symbol first, to those that earn more at
/// `high`. `total_earned(rate)` sums `slots_earned` over the symbols.
template <class TotalEarned>
WARPPACK_HOST_DEVICE rate_bracket bracket_rate(u32 total_weight, u32 slots,
                                               TotalEarned&& total_earned) {
  // Rounding moves a symbol by less than one slot, so the answer is within 256 slots' worth.
  const u32 rate_per_slot = 0xffffffffU / (total_weight >> 8);
  rate_bracket rates{(slots - alphabet - 1) * rate_per_slot >> 8,
                     (slots + alphabet) * rate_per_slot >> 8};
  u32 rate = (rates.low + rates.high) / 2;
  WARPPACK_NO_UNROLL
  for (u32 round = 0; round < 10; ++round) {
    const u32 earned = total_earned(rate);
    if (earned == slots) return {rate, rate};
    (earned < slots ? rates.low : rates.high) = rate;
    if (rates.high - rates.low <= rate_per_slot >> 7) break;
    // Step by as many slots as are missing or over. Bisect if that leaves the bracket, or is slow.
    const u32 miss = earned < slots ? slots - earned : earned - slots;
    const u32 step = (miss + 1) * rate_per_slot >> 8;
    const bool steps = round < 4 && step < rates.high - rates.low;
    const u32 stepped = earned < slots ? rate + step : rate - step;
    rate = steps ? stepped : (rates.low + rates.high) / 2;
  }
  return rates;
}

/// The frequencies of one group, which are stored in `width()` bits each, so in `width()` bytes.
struct frequency_group {
  u32 of[group_symbols];

  WARPPACK_HOST_DEVICE u32 sum() const {
    u32 total = 0;
    WARPPACK_UNROLL
    for (const u32 frequency : of) total += frequency;
    return total;
  }

  WARPPACK_HOST_DEVICE u32 width() const {
    u32 bits = 0;
    WARPPACK_UNROLL
    for (const u32 frequency : of) bits |= frequency;
    return bit_length(bits);
  }

  WARPPACK_HOST_DEVICE void pack(u32 width, std::byte* to) const {
    u32 pending = 0;
    u32 pending_bits = 0;
    WARPPACK_UNROLL
    for (const u32 frequency : of) {
      pending |= frequency << pending_bits;
      WARPPACK_NO_UNROLL
      for (pending_bits += width; pending_bits >= 8; pending_bits -= 8, pending >>= 8) {
        *to++ = static_cast<std::byte>(pending);
      }
    }
  }

  WARPPACK_HOST_DEVICE static frequency_group unpack(u32 width, const std::byte* from) {
    frequency_group group{};
    u32 pending = 0;
    u32 pending_bits = 0;
    WARPPACK_UNROLL
    for (u32& frequency : group.of) {
      WARPPACK_NO_UNROLL
      for (; pending_bits < width; pending_bits += 8) {
        pending |= static_cast<u32>(*from++) << pending_bits;
      }
      frequency = pending & ((1U << width) - 1);
      pending >>= width;
      pending_bits -= width;
    }
    return group;
  }
};

WARPPACK_HOST_DEVICE u32 stored_width(const std::byte* table, u32 group) {
  return static_cast<u32>(table[group / 2]) >> 4 * (group % 2) & 15;
}

/// What a section holds before its streams: its own table, if any, and the streams' word counts.
WARPPACK_HOST_DEVICE constexpr u32 preamble_bytes(u32 table_bytes, u32 streams) {
  return align_up<16>(table_bytes + 2 * streams);
}

}  // namespace warppack::codecs::ans
