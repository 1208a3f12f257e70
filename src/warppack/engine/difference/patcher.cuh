// How a block applies a tile's changes to its base, in shared memory.
#pragma once

#include "warppack/engine/difference/strand.cuh"

namespace warppack::engine::difference {

template <class Word, class Reader>
struct tile_patcher {
  /// Strands have unlike numbers of changes. Up to this many are shared out evenly.
  static constexpr u32 most_shared_out = 4 * strands;

  struct storage {
    piece tile[geometry<Word>::rows][strands];
    union {
      u32 listed[strands][2];        ///< Each strand's set,
      u16 offsets[most_shared_out];  ///< and later each change's byte in the tile.
    };
    u32 ones_before[strands];  ///< Of the unary part, which the threads share out evenly.
    count_pair first_sums[block_warps];
    u32 later_sums[2][block_warps];
  };

  const Reader& changes;
  const change_coder<Word>& coder;
  storage& shared;

  /// Returns what has changed in the thread's strand. `small` is that strand's set.
  WARPPACK_DEVICE element_set apply(simt::block block, element_set small) const {
    const u32 thread = block.thread();
    const tile_head head = changes.head();
    if (!head.has_marks) small = 0;
    const pair_prefix counts =
        exclusive_sums(block, shared.first_sums, {count_of(small), count_ones(thread)});
    const tile_parts<Word> parts(head, counts.total.first);
    const u32 ones = counts.total.second;
    shared.ones_before[thread] = counts.before.second;
    shared.listed[thread][0] = shared.listed[thread][1] = 0;
    block.sync();

    WARPPACK_NO_UNROLL
    for (u32 number = thread; number < head.listed; number += strands) {
      const u32 place = changes.listed_place(parts, number, find_one(number, ones));
      if (place >= geometry<Word>::in_tile) continue;
      const u32 element = place % geometry<Word>::in_strand;
      simt::atomic_or(&shared.listed[place / geometry<Word>::in_strand][element / 32],
                      1U << element % 32);
    }
    element_set changed = changes.marked(small, parts.marks + counts.before.first, count_of(small));
    block.sync();
    changed |= u64{shared.listed[thread][1]} << 32 | shared.listed[thread][0];

    const simt::prefix numbers =
        simt::exclusive_sum(block, shared.later_sums[0], count_of(changed));
    const auto each_in_strand = [&](const auto& visit) {
      for_each_in(changed, [&](u32 element) {
        visit(thread * piece_bytes + geometry<Word>::offset_of(element));
      });
    };
    if (numbers.total > most_shared_out) {
      change_values(block, parts, ones, numbers.before, each_in_strand);
      return changed;
    }
    u16* next = shared.offsets + numbers.before;
    each_in_strand([&](u32 offset) { *next++ = static_cast<u16>(offset); });
    block.sync();
    const u32 each = ceil_div(numbers.total, strands);
    const u32 end = lesser((thread + 1) * each, numbers.total);
    change_values(block, parts, ones, thread * each, [&](const auto& visit) {
      WARPPACK_NO_UNROLL
      for (u32 number = thread * each; number < end; ++number) visit(shared.offsets[number]);
    });
    block.sync();
    return changed;
  }

 private:
  WARPPACK_DEVICE u32 words_each() const { return ceil_div(changes.head().unary_words, strands); }

  WARPPACK_DEVICE u32 count_ones(u32 thread) const {
    const u32 end = lesser((thread + 1) * words_each(), changes.head().unary_words);
    u32 ones = 0;
    WARPPACK_NO_UNROLL
    for (u32 at = thread * words_each(); at < end; ++at)
      ones += simt::popcount(changes.unary_word(at));
    return ones;
  }

  /// The position of a one of the unary part, by its number. That part has `ones` in all.
  WARPPACK_DEVICE u32 find_one(u32 number, u32 ones) const {
    const u32 words = changes.head().unary_words;
    if (number >= ones) return 32 * words + number - ones;
    u32 share = 0;
    for (u32 step = (1U << bit_length(lesser(words, strands) - 1)) / 2; step != 0; step /= 2) {
      if (shared.ones_before[share + step] <= number) share += step;
    }
    u32 left = number - shared.ones_before[share];
    u32 at = share * words_each();
    u32 word = changes.unary_word(at);
    for (; left >= simt::popcount(word); word = changes.unary_word(++at)) {
      left -= simt::popcount(word);
    }
    u32 bit = 0;  // The most low bits that hold no more than `left` ones.
    WARPPACK_UNROLL
    for (u32 step = 16; step != 0; step /= 2) {
      if (simt::popcount(word << (32 - bit - step)) <= left) bit += step;
    }
    return 32 * at + bit;
  }

  /// `each_offset(visit)` visits the thread's changes, which have the numbers from `first` on.
  template <class EachOffset>
  WARPPACK_DEVICE void change_values(simt::block block, const tile_parts<Word>& parts, u32 ones,
                                     u32 first, const EachOffset& each_offset) const {
    const auto element_at = [&](u32 offset) -> Word& {
      return *reinterpret_cast<Word*>(reinterpret_cast<std::byte*>(shared.tile) + offset);
    };
    const u32 ones_passed = changes.head().listed + first;
    u32 in_unary = ones_passed == 0 ? 0 : find_one(ones_passed - 1, ones) + 1;
    u32 ahead = in_unary;
    u32 suffix_bits = 0;
    each_offset([&](u32 offset) {
      suffix_bits += coder.suffix_bits(element_at(offset), changes.take_unary(ahead));
    });
    u32 in_suffixes =
        parts.suffixes + simt::exclusive_sum(block, shared.later_sums[1], suffix_bits).before;
    each_offset([&](u32 offset) {
      Word& own = element_at(offset);
      own = changes.take_value(coder, own, in_unary, in_suffixes);
    });
  }
};

}  // namespace warppack::engine::difference
