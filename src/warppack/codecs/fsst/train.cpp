#include "warppack/codecs/fsst/train.hpp"

#include <algorithm>
#include <array>

#include "warppack/codecs/fsst/matcher.hpp"
#include "warppack/codecs/fsst/training.hpp"

namespace warppack::codecs::fsst {
namespace {

/// All zeros between rounds. Clearing only what was counted is much cheaper than clearing it all.
using pair_counters = std::array<u16, 1 << 16>;

/// One round's counts and bids.
class auction {
 public:
  auction(std::span<const std::byte> text, std::span<const symbol> symbols, u32 round,
          pair_counters& counters) {
    std::ranges::copy(symbols, symbols_.begin());
    count(text, matcher(symbols), {static_cast<u32>(text.size()), round});
    place(bid::of_first_byte(text[0]));
    for (u32 counter = 0; counter < use_counters; ++counter) {
      if (uses_[counter] != 0) place(bid::of_counter(counter, uses_[counter]));
    }
    place_pairs(round, counters);
  }

  /// Returns how many there are.
  u32 take_winners(symbol_room& winners) const {
    std::array<u32, symbol_table::slots + 1> placed;
    u32 bids = 0;
    for (const u32 word : bids_) {
      placed[bids] = word;
      bids += word != 0 ? 1 : 0;
    }
    auto [grade, ties] = find_cutoff({placed.data(), bids});
    u32 taken = 0;
    for (const u32 word : std::span(placed).first(bids)) {
      const u32 tied = u32{bid{word}.grade() == grade} & u32{ties != 0};
      placed[taken] = word;
      taken += u32{bid{word}.grade() > grade} | tied;
      ties -= tied;
    }
    for (u32 code = 0; code < taken; ++code)
      winners[code] = bid{placed[code]}.bidder(symbols_.data());
    return taken;
  }

 private:
  static constexpr u32 most_pairs = sample::most_slices * sample::most_tokens;
  static constexpr u32 no_pair = 1 << 16;

  /// The slices take turns, so that no token waits for the one before it. Here and below, branches
  /// on the text would often be guessed wrong.
  void count(std::span<const std::byte> text, const matcher& symbols, const sample& taken) {
    std::array<u32, sample::most_slices> places;
    std::array<u32, sample::most_slices> firsts;
    for (u32 slice = 0; slice < taken.slices(); ++slice) places[slice] = taken.begin(slice);
    firsts.fill(no_pair);
    u32 pairs = 0;
    for (u32 turn = 0; turn < taken.tokens(); ++turn) {
      for (u32 slice = 0; slice < taken.slices(); ++slice) {
        const u32 left = taken.end(slice) - places[slice];
        if (left == 0) continue;
        const u64 next = text_at(text, places[slice]);
        const token found = symbols.match(next, lesser(left, longest_symbol));
        ++uses_[counter_of(found, next)];
        pairs_[pairs] = static_cast<u16>(firsts[slice] | found.code());
        pairs += u32{firsts[slice] < no_pair} & u32{!found.needs_patch()};
        firsts[slice] = found.code() << 8 | u32{!can_start_pair(found)} * no_pair;
        places[slice] += found.length();
      }
    }
    pair_count_ = pairs;
  }

  void place_pairs(u32 round, pair_counters& uses) {
    const std::span pairs(pairs_.data(), pair_count_);
    std::array<u16, most_pairs> bidders;
    u32 count = 0;
    for (const u16 pair : pairs) {
      bidders[count] = pair;
      count += ++uses[pair] == bid::fewest_pairs ? 1 : 0;
    }
    for (const u16 pair : std::span(bidders).first(count))
      place(bid::of_pair(pair, uses[pair], round));
    for (const u16 pair : pairs) uses[pair] = 0;
  }

  void place(bid own) {
    u32& highest = bids_[symbol_table::slot_of(own.bidder(symbols_.data()))];
    highest = greater(highest, own.word);
  }

  static cutoff find_cutoff(std::span<const u32> bids) {
    std::array<u32, bid::top_grade + 1> of_grade{};
    for (const u32 word : bids) ++of_grade[bid{word}.grade()];
    u32 room = most_symbols;
    for (u32 grade = bid::top_grade; grade != 0; room -= of_grade[grade--]) {
      if (of_grade[grade] >= room) return {grade, room};
    }
    return {0, 0};
  }

  symbol_room symbols_{};
  std::array<u32, use_counters> uses_{};
  std::array<u32, symbol_table::slots> bids_{};
  std::array<u16, most_pairs> pairs_;
  u32 pair_count_ = 0;
};

}  // namespace

std::span<const symbol> train(std::span<const std::byte> text, symbol_room& room) {
  pair_counters counters{};
  std::span<symbol> symbols = room;
  for (u32 code = 0; code < most_symbols; ++code) symbols[code] = symbol::of(code, 1);
  for (u32 round = 0; round < training_rounds; ++round)
    symbols = {room.data(), auction(text, symbols, round, counters).take_winners(room)};
  // By length, and stably, as a GPU has them. `stable_sort` would allocate.
  for (auto own = symbols.begin(); own != symbols.end(); ++own) {
    const u32 length = own->length();
    std::rotate(std::ranges::upper_bound(symbols.begin(), own, length, {}, &symbol::length), own,
                own + 1);
  }
  return symbols;
}

}  // namespace warppack::codecs::fsst
