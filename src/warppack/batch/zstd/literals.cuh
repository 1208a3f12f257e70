// The Huffman-coded literals of a Zstd block. A quarter of the threads takes each stream.
#pragma once

#include "warppack/batch/decoding/prefix_code.cuh"
#include "warppack/batch/decoding/slices.cuh"
#include "warppack/batch/zstd/fse.cuh"
#include "warppack/batch/zstd/headers.cuh"

namespace warppack::batch::zstd {

inline constexpr u32 longest_code = 11;

/// A warp reads a tree's description into this, in shared memory.
class huffman_tree {
 public:
  /// Returns the description's size, or 0 if it is malformed.
  WARPPACK_DEVICE u32 read(simt::warp warp, byte_string input) {
    const u32 head = input.byte(0);
    const bool is_listed = head >= 128;
    u32 count = head - 127;
    const u32 size = 1 + (is_listed ? ceil_div(count, 2U) : head);
    if (size > input.size) return 0;
    if (is_listed) {
      for (u32 i = warp.lane(); i < count; i += simt::warp_size) {
        weights_[i] = input.byte(1 + i / 2) >> (i % 2 == 0 ? 4 : 0) & 15;
      }
    } else {
      count = decode_weights(warp, input.part(1, size));
    }
    warp.sync();
    return build(warp, count) ? size : 0;
  }

  /// For the next `longest_code` bits: the symbol in the high byte, and its length in the low one.
  WARPPACK_DEVICE u32 entry_for(u32 code) const {
    return code_.look_up(code >> (longest_code - depth_), width_of{});
  }

 private:
  static constexpr u32 most_weights = 255;
  static constexpr u32 most_table_bits = 6;
  static constexpr u32 most_description_bytes = 128;

  struct width_of {
    WARPPACK_DEVICE u32 operator()(u32 weight) const { return weight - 1; }
  };

  /// Two states take turns until the bits run out. Returns how many weights there are, or 0.
  WARPPACK_DEVICE u32 decode_weights(simt::warp warp, byte_string input) {
    u32 at = 0;
    if (warp.lane() == 0 && !shares_.read(input, at, longest_code + 1, most_table_bits)) at = 0;
    warp.sync();
    at = warp.shuffle(at, 0);
    if (at == 0) return 0;
    const byte_string stream = input.part(at, input.size);
    staged_[warp.lane()] = stream.word(4 * warp.lane());
    builder_.build(warp, shares_, table_,
                   [](u32 weight) { return fse_entry::of_symbol(weight, 0); });

    const staged_bits bits{staged_};
    const u32 width = shares_.table_bits;
    i32 place = backward_bits(stream) - static_cast<i32>(2 * width);
    if (place < 0) return 0;
    fse_entry even = table_[low_bits(bits.from(place + width), width)];
    fse_entry odd = table_[low_bits(bits.from(place), width)];
    WARPPACK_NO_UNROLL
    for (u32 count = 0; count + 2 <= most_weights; count += 2) {
      const i32 middle = place - static_cast<i32>(even.state_bits());
      place = middle - static_cast<i32>(odd.state_bits());
      const fse_entry next_even = table_[even.next_state(bits.from(greater(middle, 0)))];
      const fse_entry next_odd = table_[odd.next_state(bits.from(greater(place, 0)))];
      const fse_entry own = warp.lane() == 0 ? even : warp.lane() == 1 ? odd : next_even;
      if (warp.lane() < (place < 0 ? 3 : 2))
        weights_[count + warp.lane()] = static_cast<u8>(own.leading());
      if (place < 0) return count + (middle < 0 ? 2 : 3);
      even = next_even;
      odd = next_odd;
    }
    return 0;
  }

  /// The last symbol's weight is not stored: it is the one that completes the code.
  WARPPACK_DEVICE bool build(simt::warp warp, u32 count) {
    u32 taken = 0;
    for (u32 i = warp.lane(); i < count; i += simt::warp_size) taken += (1U << weights_[i]) / 2;
    taken = warp.sum(taken);
    const u32 depth = bit_length(taken);
    const u32 left = (1U << depth) - taken;
    if (taken == 0 || depth > longest_code || (left & (left - 1)) != 0) return false;
    if (warp.lane() == 0) {
      weights_[count] = static_cast<u8>(bit_length(left));
      depth_ = depth;
    }
    code_.build(warp, weights_, count + 1, width_of{},
                [depth](u32 symbol, u32 weight) { return symbol << 8 | (depth + 1 - weight); });
    return code_.code_ends[1] != 0;
  }

  prefix_code<most_weights + 1> code_;
  u32 depth_;
  u8 weights_[most_weights + 1];
  distribution shares_;
  fse_builder builder_;
  fse_entry table_[1 << most_table_bits];
  u32 staged_[most_description_bytes / 4 + 1];
};

/// Shared memory that the decoder of literals borrows.
struct literal_scratch {
  static constexpr u32 staging_per_thread = 64;

  std::byte* staging;
  u32* exits;  ///< A word for each thread.
  u32* sums;   ///< A word for each warp.
};

/// Lives in shared memory, and stays for the blocks that have no tree of their own.
class huffman_table {
 public:
  /// A barrier must follow.
  WARPPACK_DEVICE void fill(simt::block block, const huffman_tree& tree) {
    WARPPACK_UNROLL_BY(4)
    for (u32 code = block.thread(); code < 1 << longest_code; code += block.size()) {
      entries_[code] = static_cast<u16>(tree.entry_for(code));
    }
  }

  /// Decodes `count` literals from `streams`, which lie in `input`. Ends with a barrier.
  WARPPACK_DEVICE bool decode(simt::block block, byte_string input, byte_string streams,
                              bool has_four_streams, std::byte* out, u32 count,
                              literal_scratch scratch) const {
    const u32 lanes = block.size() / 4;
    const u32 number = block.thread() / lanes;
    const u32 rank = block.thread() % lanes;
    const u32 first_thread = block.thread() - rank;
    stream own = has_four_streams ? one_of_four(streams, count, number)
                 : number == 0    ? stream::of(streams, 0, count)
                                  : stream{};
    if (!block.all(own.left >= 0 && count >= (has_four_streams ? 6 : 1))) return false;
    std::byte* const staging = scratch.staging + literal_scratch::staging_per_thread * first_thread;
    const staged_bits bits{reinterpret_cast<const u32*>(staging)};
    const i32 base = own.left == 0 ? 0 : static_cast<i32>(8 * (own.data - input.data));

    WARPPACK_NO_UNROLL
    while (!block.all(own.left <= 0)) {
      // Places count from the staged origin. A code is read with the 32 bits below its start.
      const i32 left = greater(own.left, 0);
      const i32 slice = slice_bits(ceil_div<u32>(left, lanes));
      const i32 lowest = greater(left - slice * static_cast<i32>(lanes), 0);
      const u32 origin = input.aligned_place((base + lowest - 64) >> 3);
      const i32 bias = base - static_cast<i32>(8 * origin);
      input.stage(rank, lanes, staging, origin, (bias + left) / 8 + 8);
      block.sync();

      const i32 guess = left - slice * static_cast<i32>(rank);
      const u32 end = bias + greater(guess - slice, 0);
      u32 symbols = 0;
      const u32 start =
          settle_slices(block, scratch.exits, bias + greater(guess, 0), rank == 0 || guess <= 0,
                        [&](u32 from) { return pass(bits, from, end, symbols); });
      if (left > 0) {
        const u32 last = lesser(ceil_div<u32>(left, slice), lanes) - 1;
        own.left = static_cast<i32>(scratch.exits[first_thread + last]) - bias;
      }

      const simt::prefix placed = sum_in_quarter(block, scratch.sums, symbols);
      if (own.written + placed.total <= own.end) {
        write(bits, start, out + own.written + placed.before, symbols);
      }
      own.written += placed.total;
    }
    return block.all(own.left == 0 && own.written == own.end);
  }

 private:
  struct stream {
    const std::byte* data = nullptr;
    i32 left = 0;  ///< In bits, and negative if it is malformed.
    u32 written = 0;
    u32 end = 0;

    WARPPACK_DEVICE static stream of(byte_string bytes, u32 first, u32 last) {
      return {bytes.data, backward_bits(bytes), first, last};
    }
  };

  /// The sizes of the first three come before them.
  WARPPACK_DEVICE static stream one_of_four(byte_string streams, u32 count, u32 number) {
    u32 begin = 6;
    for (u32 i = 0; i < number; ++i) begin += low_bits(streams.word(2 * i), 16);
    const u32 end = number == 3 ? streams.size : begin + low_bits(streams.word(2 * number), 16);
    if (begin >= end || end > streams.size) return {.left = -1};
    const u32 share = ceil_div(count, 4U);
    return stream::of(streams.part(begin, end), share * number,
                      number == 3 ? count : share * (number + 1));
  }

  /// An odd number of words keeps the threads in different banks. Codes of one length never fall
  /// into step, so a slice is a multiple of a common length, which starts them all in step.
  WARPPACK_DEVICE i32 slice_bits(u32 wanted) const {
    const u32 bits = 32 * (lesser(greater(ceil_div(wanted, 32U), 5U), 15U) | 1);
    return static_cast<i32>(bits - bits % (entries_[1 << (longest_code - 1)] & 0xff));
  }

  WARPPACK_DEVICE static simt::prefix sum_in_quarter(simt::block block, u32* sums, u32 value) {
    const simt::warp warp = block.own_warp();
    const u32 before = simt::exclusive_sum(block, sums, value).before;
    const u32 warps = simt::warp_count(block) / 4;
    const u32 first = simt::warp_index(block) / warps * warps;
    const u32 of_warp = warp.lane() < first + warps ? sums[warp.lane()] : 0;
    const u32 of_earlier = warp.sum(warp.lane() < first ? of_warp : 0);
    return {before - of_earlier, warp.sum(of_warp) - of_earlier};
  }

  /// Takes the code at the top of `window`.
  WARPPACK_DEVICE u32 take(u32& window, u32& place) const {
    const u32 entry = entries_[window >> (32 - longest_code)];
    window <<= entry % 32;
    place -= entry % 32;
    return entry >> 8;
  }

  /// Counts the codes that start from `place` down to above `end`, and returns the next one's.
  WARPPACK_DEVICE u32 pass(staged_bits bits, u32 place, u32 end, u32& symbols) const {
    symbols = 0;
    WARPPACK_NO_UNROLL
    for (; place > end + 2 * longest_code; symbols += 2) {
      u32 window = bits.from(place - 32);
      take(window, place);
      take(window, place);
    }
    WARPPACK_NO_UNROLL
    for (; place > end; ++symbols) {
      u32 window = bits.from(place - 32);
      take(window, place);
    }
    return place;
  }

  WARPPACK_DEVICE void write(staged_bits bits, u32 place, std::byte* to, u32 count) const {
    const auto write_singly = [&](u32 some) {
      WARPPACK_NO_UNROLL
      for (; some > 0; --some, --count) {
        u32 window = bits.from(place - 32);
        *to++ = static_cast<std::byte>(take(window, place));
      }
    };
    write_singly(lesser(count, (4 - simt::misalignment(to, 4)) % 4));
    WARPPACK_NO_UNROLL
    for (; count >= 4; count -= 4, to += 4) {
      u32 word = 0;
      WARPPACK_UNROLL
      for (u32 half = 0; half < 32; half += 16) {
        u32 window = bits.from(place - 32);
        word |= take(window, place) << half;
        word |= take(window, place) << (half + 8);
      }
      *reinterpret_cast<u32*>(to) = word;
    }
    write_singly(count);
  }

  u16 entries_[1 << longest_code];
};

}  // namespace warppack::batch::zstd
