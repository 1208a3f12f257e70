// The two Huffman codes of a Deflate block: reading them from its header, and reading tokens by
// them. RFC 1951 has the format, and zlib decides which incomplete codes are allowed.
#pragma once

#include "warppack/batch/decoding/byte_string.cuh"
#include "warppack/batch/decoding/prefix_code.cuh"

namespace warppack::batch::deflate {

inline constexpr u32 longest_code = 15;

/// A table's entry: the code's length, then `extra`, and then a byte of value.
struct entry {
  // An `extra` below this counts the bits after a match's length or distance.
  static constexpr u32 literal = 14;
  static constexpr u32 stop = 15;
  // A stop's values.
  static constexpr u32 end_of_block = 0;
  static constexpr u32 invalid = 1;

  u32 bits;

  WARPPACK_DEVICE static u32 of(u32 length, u32 extra, u32 value) {
    return length | extra << 4 | value << 8;
  }

  WARPPACK_DEVICE u32 length() const { return bits & 15; }
  WARPPACK_DEVICE u32 extra() const { return bits >> 4 & 15; }
  WARPPACK_DEVICE u32 value() const { return bits >> 8; }

  /// For a length less 3, or a distance less 1. `window` starts with the code.
  WARPPACK_DEVICE u32 number(u32 window) const {
    return value() << extra() | low_bits(window >> length(), extra());
  }
};

/// Codes of up to `TableBits` bits take one look-up, and the rare longer ones a search.
template <u32 Symbols, u32 TableBits>
class huffman_table {
 public:
  /// Returns false if zlib refuses such a code. `fill` must follow, after a barrier.
  template <class EntryOf>
  WARPPACK_DEVICE bool build(simt::warp warp, const u8* lengths, u32 count, bool must_be_complete,
                             EntryOf entry_of) {
    const u32 taken = code_.build(warp, lengths, count, width_of{}, entry_of);
    return taken == 1U << longest_code ||
           (!must_be_complete && taken == code_.code_ends[1] && taken < 1U << longest_code);
  }

  WARPPACK_DEVICE void fill(u32 rank, u32 threads) {
    WARPPACK_UNROLL_BY(4)
    for (u32 window = rank; window < 1U << TableBits; window += threads) {
      const entry found = search(window);
      table_[window] = static_cast<u16>(found.length() <= TableBits ? found.bits : 0);
    }
  }

  /// `window` starts with the code.
  WARPPACK_DEVICE entry read(u32 window) const {
    const u32 found = table_[low_bits(window, TableBits)];
    return found != 0 ? entry{found} : search(window);
  }

 private:
  struct width_of {
    WARPPACK_DEVICE u32 operator()(u32 length) const { return longest_code - length; }
  };

  WARPPACK_DEVICE entry search(u32 window) const {
    return {code_.look_up(simt::reverse_bits(window) >> (32 - longest_code), width_of{},
                          entry::of(1, entry::stop, entry::invalid))};
  }

  prefix_code<Symbols> code_;
  u16 table_[1 << TableBits];
};

/// Lives in shared memory.
class block_codes {
 public:
  /// No header is longer, with the three bits before it.
  static constexpr u32 most_header_bytes = (17 + 19 * 3 + (286 + 30) * 14) / 8 + 1;

  /// Reads a block's own codes from `place`, and moves that past them. Ends with a barrier.
  WARPPACK_DEVICE bool read_header(simt::block block, staged_bits bits, u32& place, bool is_fixed) {
    bool sound = true;
    if (is_fixed) {
      set_fixed_lengths(block);
    } else if (simt::warp_index(block) == 0) {
      sound = read_lengths(block.own_warp(), bits, place);
    }
    if (!block.all(sound)) return false;
    if (!is_fixed) place = header_end_;

    const simt::warp warp = block.own_warp();
    if (simt::warp_index(block) == 0) {
      sound = lengths_[end_symbol] != 0;
      sound &= tokens_.build(warp, lengths_, token_symbols_, false, token_entry{});
    } else if (simt::warp_index(block) == 1) {
      sound = distances_.build(warp, lengths_ + token_symbols_, distance_symbols_, false,
                               distance_entry{});
    }
    if (!block.all(sound)) return false;
    tokens_.fill(block.thread(), block.size());
    distances_.fill(block.thread(), block.size());
    block.sync();
    return true;
  }

  struct parse_end {
    u32 place;
    entry last;  ///< A stop, if one ended the parse.
  };

  /// Hands `sink` the literals and matches that start from `place` up to `end`.
  template <class Sink>
  WARPPACK_DEVICE parse_end parse(staged_bits bits, u32 place, u32 end, Sink& sink) const {
    entry last{0};
    WARPPACK_NO_UNROLL
    while (place < end && last.extra() != entry::stop) {
      u32 window = bits.from(place);
      last = tokens_.read(window);
      place += last.length();
      if (last.extra() == entry::literal) {
        sink.literal(last.value());
      } else if (last.extra() != entry::stop) {
        const u32 length = last.number(window);
        place += last.extra();
        window = bits.from(place);
        last = distances_.read(window);
        place += last.length() + last.extra();
        sink.match(length, last.number(window));
      }
    }
    return {place, last};
  }

 private:
  static constexpr u32 end_symbol = 256;
  static constexpr u32 most_token_symbols = 288;
  static constexpr u32 most_distance_symbols = 32;
  static constexpr u32 length_symbols = 19;

  /// After the first eight, each four lengths have one more extra bit.
  struct token_entry {
    WARPPACK_DEVICE u32 operator()(u32 symbol, u32 length) const {
      if (symbol < end_symbol) return entry::of(length, entry::literal, symbol);
      if (symbol == end_symbol) return entry::of(length, entry::stop, entry::end_of_block);
      const u32 number = symbol - end_symbol - 1;
      if (number < 8) return entry::of(length, 0, number);
      if (number < 28) return entry::of(length, number / 4 - 1, 4 + number % 4);
      return number == 28 ? entry::of(length, 0, 255)
                          : entry::of(length, entry::stop, entry::invalid);
    }
  };

  struct distance_entry {
    WARPPACK_DEVICE u32 operator()(u32 symbol, u32 length) const {
      if (symbol < 4) return entry::of(length, 0, symbol);
      if (symbol < 30) return entry::of(length, symbol / 2 - 1, 2 + symbol % 2);
      return entry::of(length, entry::stop, entry::invalid);
    }
  };

  WARPPACK_DEVICE void set_fixed_lengths(simt::block block) {
    for (u32 i = block.thread(); i < most_token_symbols + most_distance_symbols;
         i += block.size()) {
      lengths_[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < most_token_symbols ? 8 : 5;
    }
    if (block.thread() != 0) return;
    token_symbols_ = most_token_symbols;
    distance_symbols_ = most_distance_symbols;
  }

  /// All lanes take the same steps, and share the writing of repeats.
  WARPPACK_DEVICE bool read_lengths(simt::warp warp, staged_bits bits, u32 place) {
    const u32 counts = bits.from(place);
    const u32 tokens = 257 + (counts & 31);
    const u32 distances = 1 + (counts >> 5 & 31);
    const u32 listed = 4 + (counts >> 10 & 15);
    if (tokens > 286 || distances > 30) return false;
    place += 14;

    // They come in the order 16 17 18 0 8 7 9 6 10 5 ... 1 15.
    const u32 lane = warp.lane();
    if (lane < length_symbols) {
      const u32 symbol = lane < 3        ? 16 + lane
                         : lane == 3     ? 0
                         : lane % 2 == 0 ? 6 + lane / 2
                                         : 9 - lane / 2;
      lengths_[symbol] = static_cast<u8>(lane < listed ? bits.from(place + 3 * lane) & 7 : 0);
    }
    place += 3 * listed;
    const auto length_entry = [](u32 symbol, u32 length) { return entry::of(length, 0, symbol); };
    if (!of_lengths_.build(warp, lengths_, length_symbols, true, length_entry)) return false;
    of_lengths_.fill(lane, simt::warp_size);
    warp.sync();

    u32 length = 0;
    WARPPACK_NO_UNROLL
    for (u32 done = 0; done < tokens + distances;) {
      const u32 window = bits.from(place);
      const entry next = of_lengths_.read(window);
      place += next.length();
      if (next.value() <= longest_code) {
        length = next.value();
        if (lane == 0) lengths_[done] = static_cast<u8>(length);
        ++done;
        continue;
      }
      const u32 extra = next.value() == 18 ? 7 : next.value() - 14;
      const u32 end =
          done + (next.value() == 18 ? 11 : 3) + low_bits(window >> next.length(), extra);
      place += extra;
      if (end > tokens + distances || (next.value() == 16 && done == 0)) return false;
      if (next.value() != 16) length = 0;
      WARPPACK_NO_UNROLL
      for (u32 i = done + lane; i < end; i += simt::warp_size)
        lengths_[i] = static_cast<u8>(length);
      done = end;
    }
    if (lane == 0) {
      token_symbols_ = tokens;
      distance_symbols_ = distances;
      header_end_ = place;
    }
    return true;
  }

  huffman_table<most_token_symbols, 11> tokens_;
  huffman_table<most_distance_symbols, 9> distances_;
  huffman_table<length_symbols, 7> of_lengths_;
  u32 token_symbols_;
  u32 distance_symbols_;
  u32 header_end_;
  u8 lengths_[most_token_symbols + most_distance_symbols];
};

}  // namespace warppack::batch::deflate
