// FSE, Zstd's tabled ANS: a thread reads a distribution, and a warp makes its decoding table.
#pragma once

#include "warppack/batch/decoding/byte_string.cuh"
#include "warppack/simt/collectives.cuh"

namespace warppack::batch::zstd {

/// A state's entry. Its symbol stands for the value `leading << extra_bits`, plus that many more
/// bits of the stream. The fields lie so that entries can be added, and used as shift counts.
struct fse_entry {
  u32 bits;

  WARPPACK_DEVICE static fse_entry of_symbol(u32 leading, u32 extra_bits) {
    return {leading << 16 | extra_bits << 8};
  }
  WARPPACK_DEVICE fse_entry leading_to(u32 base, u32 state_bits) const {
    return {bits + (base << 23 | state_bits << 8 | state_bits)};
  }
  WARPPACK_DEVICE fse_entry operator+(fse_entry other) const { return {bits + other.bits}; }

  WARPPACK_DEVICE u32 state_bits() const { return bits % 32; }
  WARPPACK_DEVICE u32 all_bits() const { return simt::permute_bytes(bits, 0, 0x4441); }
  WARPPACK_DEVICE u32 extra_bits() const { return all_bits() - state_bits(); }
  WARPPACK_DEVICE u32 leading() const { return bits >> 16 & 31; }

  /// `window` starts with the bits that each of these takes.
  WARPPACK_DEVICE u32 next_state(u32 window) const {
    return bits >> 23 | low_bits(window, state_bits());
  }
  WARPPACK_DEVICE u32 value(u32 window) const {
    return leading() << extra_bits() | low_bits(window, extra_bits());
  }
};

/// Lives in shared memory.
struct distribution {
  static constexpr u32 most_symbols = 53;
  /// The share of a symbol that is rarer than one state in the table. It gets one all the same.
  static constexpr u32 rare = 0xffff;

  u16 shares[most_symbols];
  u8 symbols;
  u8 table_bits;

  /// Reads a description from byte `at`, and moves that past it.
  WARPPACK_DEVICE bool read(byte_string input, u32& at, u32 symbol_limit, u32 bits_limit) {
    u32 place = 8 * at;
    u32 held_at = place;
    u64 held = u64{input.word(at + 4)} << 32 | input.word(at);
    // Gives 32 bits, and moves on by fewer between calls.
    const auto peek = [&] {
      if (place - held_at >= 32) {
        held_at += 32;
        held = u64{input.word(held_at / 8 + 4)} << 32 | held >> 32;
      }
      return static_cast<u32>(held >> (place - held_at));
    };
    const u32 bits = 5 + (peek() & 15);
    if (bits > bits_limit) return false;
    place += 4;

    u32 count = 0;
    WARPPACK_NO_UNROLL
    for (u32 left = 1 << bits; left > 0;) {
      if (count >= symbol_limit) return false;
      // A number from 0 to `left + 1`, of which the lowest take a bit less.
      const u32 window = peek();
      const u32 width = bit_length(left + 1);
      const u32 shorter = (1 << width) - (left + 2);
      u32 number = low_bits(window, width - 1);
      place += width - 1;
      if (number >= shorter) {
        if ((window >> (width - 1) & 1) != 0) number += (1 << (width - 1)) - shorter;
        ++place;
      }
      shares[count++] = static_cast<u16>(number - 1);
      left -= number == 0 ? 1 : number - 1;
      WARPPACK_NO_UNROLL
      for (u32 zeros = number == 1 ? 3 : 0; zeros == 3; place += 2) {
        zeros = peek() & 3;
        if (count + zeros >= symbol_limit) return false;
        for (u32 i = 0; i < zeros; ++i) shares[count++] = 0;
      }
    }
    symbols = static_cast<u8>(count);
    table_bits = static_cast<u8>(bits);
    at = ceil_div(place, 8U);
    return at <= input.size;
  }

  /// A digit for each symbol, where 0 stands for `rare`.
  WARPPACK_DEVICE void set(const char* digits, u32 count, u32 bits) {
    WARPPACK_NO_UNROLL
    for (u32 i = 0; i < count; ++i) {
      shares[i] = static_cast<u16>(digits[i] == '0' ? rare : digits[i] - '0');
    }
    symbols = static_cast<u8>(count);
    table_bits = static_cast<u8>(bits);
  }

  /// A table of one state.
  WARPPACK_DEVICE void set_only(u32 symbol) {
    WARPPACK_NO_UNROLL
    for (u32 i = 0; i <= symbol; ++i) shares[i] = i == symbol ? 1 : 0;
    symbols = static_cast<u8>(symbol + 1);
    table_bits = 0;
  }
};

/// A warp's shared memory while it builds a table.
class fse_builder {
 public:
  /// `entry_of(symbol)` gives the part of an entry that the symbol decides. The table is ready for
  /// the warp when this returns.
  template <class EntryOf>
  WARPPACK_DEVICE void build(simt::warp warp, const distribution& from, fse_entry* table,
                             EntryOf entry_of) {
    const u32 size = 1 << from.table_bits;
    spread(warp, table, size, place_rare_symbols(warp, from, table));

    // In the order of their states, a symbol's entries count up from its share.
    WARPPACK_NO_UNROLL
    for (u32 first = 0; first < size; first += simt::warp_size) {
      const u32 state = first + warp.lane();
      const u32 symbol = state < size ? table[state].bits : slots - 1;
      const u32 alike = warp.match(symbol);
      const u32 number = next_numbers_[symbol] + simt::popcount(alike & simt::lower_lanes(warp));
      warp.sync();
      if (state < size) {
        if (alike >> warp.lane() == 1) next_numbers_[symbol] = static_cast<u16>(number + 1);
        const u32 state_bits = from.table_bits + 1 - bit_length(number);
        table[state] = entry_of(symbol).leading_to((number << state_bits) - size, state_bits);
      }
      warp.sync();
    }
  }

 private:
  static constexpr u32 slots = 64;

  /// They take the last states. Returns how many are left.
  WARPPACK_DEVICE u32 place_rare_symbols(simt::warp warp, const distribution& from,
                                         fse_entry* table) {
    u32 left = 1 << from.table_bits;
    u32 shared_out = 0;
    WARPPACK_UNROLL
    for (u32 first = 0; first < slots; first += simt::warp_size) {
      const u32 symbol = first + warp.lane();
      const u32 share = symbol < from.symbols ? from.shares[symbol] : 0;
      const bool is_rare = share == distribution::rare;
      const u32 rare = warp.ballot(is_rare);
      if (is_rare) table[left - 1 - simt::popcount(rare & simt::lower_lanes(warp))] = {symbol};
      left -= simt::popcount(rare);
      const u32 end = shared_out + simt::inclusive_sum(warp, is_rare ? 0 : share);
      share_ends_[symbol] = static_cast<u16>(end);
      next_numbers_[symbol] = static_cast<u16>(is_rare ? 1 : share);
      shared_out = warp.shuffle(end, simt::warp_size - 1);
    }
    warp.sync();
    return left;
  }

  /// The other symbols take their shares of the states that a walk with a fixed stride meets.
  WARPPACK_DEVICE void spread(simt::warp warp, fse_entry* table, u32 size, u32 free) const {
    constexpr u32 rows_at_once = 4;
    const u32 stride = size / 2 + size / 8 + 3;
    u32 met = 0;
    WARPPACK_NO_UNROLL
    for (u32 first = 0; first < size; first += rows_at_once * simt::warp_size) {
      u32 states[rows_at_once];
      u32 turns[rows_at_once];
      u32 symbols[rows_at_once] = {};
      WARPPACK_UNROLL
      for (u32 i = 0; i < rows_at_once; ++i) {
        const u32 step = first + i * simt::warp_size + warp.lane();
        states[i] = step < size ? step * stride & (size - 1) : size;
        const u32 taken = warp.ballot(states[i] < free);
        turns[i] = met + simt::popcount(taken & simt::lower_lanes(warp));
        met += simt::popcount(taken);
      }
      WARPPACK_UNROLL
      for (u32 jump = slots / 2; jump > 0; jump /= 2) {
        WARPPACK_UNROLL
        for (u32 i = 0; i < rows_at_once; ++i) {
          if (share_ends_[symbols[i] + jump - 1] <= turns[i]) symbols[i] += jump;
        }
      }
      WARPPACK_UNROLL
      for (u32 i = 0; i < rows_at_once; ++i) {
        if (states[i] < free) table[states[i]] = {symbols[i]};
      }
    }
    warp.sync();
  }

  u16 share_ends_[slots];
  u16 next_numbers_[slots];
};

}  // namespace warppack::batch::zstd
