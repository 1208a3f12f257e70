// Training on a GPU, by the rules of training.hpp. A thread parses a slice of each sample.
#pragma once

#include "warppack/codecs/fsst/device_layout.hpp"
#include "warppack/simt/collectives.cuh"
#include "warppack/simt/words.cuh"

namespace warppack::codecs::fsst {

/// Moves through text by up to seven bytes. Lanes read far apart, so each loads a word only once,
/// and before it is needed.
class text_cursor {
 public:
  WARPPACK_DEVICE text_cursor(simt::flat_view text, u32 at)
      : text_(text), at_(at), words_{load(0), load(1), load(2)} {}

  WARPPACK_DEVICE u32 at() const { return at_; }

  WARPPACK_DEVICE u64 next() const {
    const u32 shift = at_ % 8 * 8;
    return words_[0] >> shift | words_[1] << 1 << (63 - shift);
  }

  WARPPACK_DEVICE void skip(u32 bytes) {
    at_ += bytes;
    if (at_ % 8 >= bytes) return;
    words_[0] = words_[1];
    words_[1] = words_[2];
    words_[2] = load(2);
  }

 private:
  WARPPACK_DEVICE u64 load(u32 ahead) const {
    const auto halves = simt::load_clipped<2>(text_, 8 * (at_ / 8 + ahead));
    return u64{halves.at[1]} << 32 | halves.at[0];
  }

  simt::flat_view text_;
  u32 at_;
  u64 words_[3];
};

class trainer {
 public:
  WARPPACK_DEVICE trainer(simt::flat_view text, encode_scratch& scratch)
      : text_(text), table_(scratch.table), own_(scratch.training) {}

  /// Fills the table, with shorter symbols first, and returns how many it has. Ends with a barrier.
  WARPPACK_DEVICE u32 train() const {
    for_each(most_symbols, [&](u32 code) { own_.winners[code] = symbol::of(code, 1); });
    u32 symbols = most_symbols;
    WARPPACK_NO_UNROLL
    for (u32 round = 0; round < training_rounds; ++round) {
      const sample taken(text_.size, round);
      const u32 pair_words = sample::most_slices * taken.tokens();
      clear(own_.pairs, pair_words);
      clear(own_.bids, symbol_table::slots);
      clear(own_.uses, use_counters);
      enter_winners(symbols, [](u32 winner) { return winner; });
      clear(own_.of_grade, bid::top_grade + 1);
      for_each(align_up<simt::warp_size>(taken.slices()),
               [&](u32 slice) { count(taken, slice, pair_words); });
      block_.sync();
      place_bids(round, pair_words);
      block_.sync();
      symbols = take_winners();
    }
    enter_winners(symbols, [&](u32 winner) { return rank_by_length(winner, symbols); });
    return symbols;
  }

 private:
  template <class Visit>
  WARPPACK_DEVICE void for_each(u32 count, Visit visit) const {
    WARPPACK_NO_UNROLL
    for (u32 index = block_.thread(); index < count; index += block_.size()) visit(index);
  }

  WARPPACK_DEVICE void clear(void* words, u32 count) const {
    for_each(count / 4, [&](u32 index) { static_cast<simt::words<4>*>(words)[index] = {}; });
  }

  /// Has two barriers, and ends with one.
  template <class CodeOf>
  WARPPACK_DEVICE void enter_winners(u32 symbols, CodeOf code_of) const {
    clear(table_.codes, symbol_table::slots / 4);
    block_.sync();
    for_each(symbols, [&](u32 winner) {
      const symbol own = own_.winners[winner];
      const u32 code = code_of(winner);
      table_.symbols[code] = own;
      table_.codes[symbol_table::slot_of(own)] = static_cast<u8>(code);
    });
    block_.sync();
  }

  WARPPACK_DEVICE u32 rank_by_length(u32 winner, u32 symbols) const {
    const auto key = [&](u32 index) { return own_.winners[index].bits() << 8 | index; };
    const u32 own = key(winner);
    u32 rank = 0;
    for (u32 other = 0; other < symbols; ++other) rank += key(other) < own ? 1 : 0;
    return rank;
  }

  /// All lanes of a warp must call.
  WARPPACK_DEVICE void count(const sample& taken, u32 slice, u32 pair_words) const {
    text_cursor cursor(text_, taken.begin(slice));
    const u32 end = slice < taken.slices() ? taken.end(slice) : 0;
    token before = token::patched();
    WARPPACK_NO_UNROLL
    for (u32 turn = 0; turn < taken.tokens(); ++turn) {
      if (cursor.at() < end) {
        const u64 next = cursor.next();
        const token found = table_.match(next, end - cursor.at());
        cursor.skip(found.length());
        simt::atomic_increment(&own_.uses[counter_of(found, next)]);
        if (can_start_pair(before) && !found.needs_patch())
          count_pair(before.code() << 8 | found.code(), pair_words);
        before = found;
      }
      simt::warp{}.sync();  // Lanes that drift apart in `count_pair` would stay apart.
    }
  }

  /// Growing steps reach every word, and there are fewer pairs than those.
  WARPPACK_DEVICE void count_pair(u32 pair, u32 words) const {
    u32 index = multiply_high(pair * 0x9e3779b1U, words);
    WARPPACK_NO_UNROLL
    for (u32 step = 1;; index = (index + step++) & (words - 1)) {
      const u32 found = simt::atomic_claim(&own_.pairs[index], pair << 16 | 1);
      if (found == 0) return;
      if (found >> 16 == pair) break;
    }
    simt::atomic_increment(&own_.pairs[index]);
  }

  WARPPACK_DEVICE void place_bids(u32 round, u32 pair_words) const {
    const auto place = [&](bid own) {
      simt::atomic_max(&own_.bids[symbol_table::slot_of(own.bidder(table_.symbols))], own.word);
    };
    if (block_.thread() == 0) place(bid::of_first_byte(*text_.data));
    for_each(use_counters, [&](u32 counter) {
      if (const u32 uses = own_.uses[counter]; uses != 0) place(bid::of_counter(counter, uses));
    });
    for_each(pair_words, [&](u32 slot) {
      const u32 word = own_.pairs[slot];
      if (const u32 uses = word & 0xffff; uses >= bid::fewest_pairs)
        place(bid::of_pair(word >> 16, uses, round));
    });
  }

  /// Every warp works it out, with the highest grades in its first lane.
  WARPPACK_DEVICE cutoff find_cutoff(simt::warp warp) const {
    constexpr u32 lane_grades = (bid::top_grade + 1) / simt::warp_size;
    const u32 highest = bid::top_grade - lane_grades * warp.lane();
    u32 in_lane = 0;
    WARPPACK_UNROLL
    for (u32 i = 0; i < lane_grades; ++i) in_lane += own_.of_grade[highest - i];
    u32 above = simt::exclusive_sum(warp, in_lane);
    cutoff found{0, 0};
    WARPPACK_UNROLL
    for (u32 i = 0; i < lane_grades; ++i) {
      const u32 through = above + own_.of_grade[highest - i];
      if (above < most_symbols && through >= most_symbols)
        found = {highest - i, most_symbols - above};
      above = through;
    }
    return {warp.sum(found.grade), warp.sum(found.ties)};
  }

  /// Each thread has a run of slots. Returns how many there are, and ends with a barrier.
  WARPPACK_DEVICE u32 take_winners() const {
    const u32 run = ceil_div(symbol_table::slots, block_.size());
    const auto for_own_bids = [&](auto visit) {
      const u32 end = lesser(run * (block_.thread() + 1), symbol_table::slots);
      WARPPACK_NO_UNROLL
      for (u32 slot = run * block_.thread(); slot < end; ++slot) {
        if (const bid own{own_.bids[slot]}; own.word != 0) visit(own);
      }
    };
    for_own_bids([&](bid own) { simt::atomic_increment(&own_.of_grade[own.grade()]); });
    block_.sync();

    // One scan counts the bids above the cutoff in its low half, and those at it in its high half.
    const cutoff least = find_cutoff({});
    const auto tally_of = [&](bid own) {
      return own.grade() > least.grade ? 1U : own.grade() == least.grade ? 1U << 16 : 0U;
    };
    const auto winners_in = [&](u32 tally) {
      return (tally & 0xffff) + lesser(tally >> 16, least.ties);
    };
    u32 tally = 0;
    for_own_bids([&](bid own) { tally += tally_of(own); });
    const simt::prefix sums = simt::exclusive_sum(block_, own_.sums, tally);
    tally = sums.before;
    for_own_bids([&](bid own) {
      const u32 code = winners_in(tally);
      tally += tally_of(own);
      if (winners_in(tally) != code) own_.winners[code] = own.bidder(table_.symbols);
    });
    block_.sync();
    return winners_in(sums.total);
  }

  simt::block block_;
  simt::flat_view text_;
  symbol_table& table_;
  training_scratch& own_;
};

}  // namespace warppack::codecs::fsst
