// From symbols and offsets back to elements. A lane has a quad of each row, and a scan over the
// warp finds its offsets.
#pragma once

#include "warppack/codecs/bins/offsets.cuh"

namespace warppack::codecs::bins {

/// Offsets in the frame, at any alignment. A read may touch the words before and after them.
class stored_offsets {
 public:
  WARPPACK_DEVICE explicit stored_offsets(const std::byte* bytes)
      : skew_(8 * static_cast<u32>(reinterpret_cast<std::uintptr_t>(bytes) % 4)),
        words_(reinterpret_cast<const u32*>(bytes - skew_ / 8)) {
    simt::assume_global(words_);
  }

  /// The values of four bins, whose offsets start at bit `at`.
  template <class Word>
  WARPPACK_DEVICE simt::words<sizeof(Word)> read(u32 at, u32 four, const bin<Word>* table,
                                                 const alphabet<Word>& bins) const {
    simt::words<sizeof(Word)> made;
    u32 window = 0;
    at += skew_;
    WARPPACK_UNROLL
    for (u32 k = 0; k < 4; ++k) {
      const bin<Word> its = *simt::index_by_byte(table, four, k);
      const auto bits = static_cast<u32>(its.bits);
      if (sizeof(Word) != 2 || k % 2 == 0) window = bits_from(at);
      auto offset = static_cast<Word>(window & (simt::shift_out(1, bits) - 1));
      if constexpr (sizeof(Word) == 2) window >>= bits;
      if constexpr (sizeof(Word) == 8) {
        if (bits > 32)
          offset |= u64{bits_from(at + 32) & (simt::shift_out(1, bits - 32) - 1)} << 32;
      }
      const Word value = bins.value_in(its, offset);
      if constexpr (sizeof(Word) == 8) {
        made.at[2 * k] = static_cast<u32>(value);
        made.at[2 * k + 1] = static_cast<u32>(value >> 32);
      } else if constexpr (sizeof(Word) == 4) {
        made.at[k] = value;
      } else {
        made.at[k / 2] = k % 2 == 0 ? value : simt::permute_bytes(made.at[k / 2], value, 0x5410);
      }
      at += bits;
    }
    return made;
  }

 private:
  WARPPACK_DEVICE u32 bits_from(u32 at) const {
    return simt::funnel_shift(words_[at / 32], words_[at / 32 + 1], at % 32);
  }

  u32 skew_;
  const u32* words_;
};

/// Makes elements of symbols, which may lie at their start. So each round gives a warp a group, and
/// they go from the last to the first. A view that has `keeps_any` is spared the groups it drops.
template <class Word, class Group, class Symbols, class View>
class value_restorer {
 public:
  /// Has a barrier.
  WARPPACK_DEVICE value_restorer(Group team, const Symbols& symbols, const View& values, dtype type,
                                 const head& stored, const std::byte* section, std::byte* scratch)
      : team_(team),
        symbols_(symbols),
        values_(values),
        bins_(stored, type),
        offsets_(section + stored.offsets_at()),
        scratch_(*reinterpret_cast<decode_scratch*>(simt::as_shared(scratch))),
        words_left_(team.own_warp().shuffle(stored.words, 0)) {
    WARPPACK_NO_UNROLL
    for (u32 symbol = team.thread(); symbol <= escape; symbol += team.size())
      table()[symbol] = bins_.bin_of(symbol, stored, section);
    team.sync();
  }

  WARPPACK_DEVICE bool run() {
    const u32 round_size = simt::warp_count(team_) * group_size;
    const u32 own_start = simt::warp_index(team_) * group_size + 4 * team_.own_warp().lane();
    u32 round = count() / round_size;
    if (count() % round_size != 0) {
      const u32 start = round * round_size + own_start;
      if (!restore<false>(round, start, load<false>(start))) return false;
    }
    quads ahead = round == 0 ? quads{} : load<true>((round - 1) * round_size + own_start);
    WARPPACK_NO_UNROLL
    while (round-- > 0) {
      const u32 start = round * round_size + own_start;
      const quads symbols = ahead;
      if (round != 0) ahead = load<true>(start - round_size);
      if (!restore<true>(round, start, symbols)) return false;
    }
    return words_left_ == 0;
  }

 private:
  using quads = simt::words<group_rows>;

  WARPPACK_DEVICE u32 count() const { return values_.size / u32{sizeof(Word)}; }
  WARPPACK_DEVICE bin<Word>* table() const { return reinterpret_cast<bin<Word>*>(&scratch_ + 1); }

  /// Zeros follow the last symbol.
  template <bool IsWhole>
  WARPPACK_DEVICE quads load(u32 start) const {
    Symbols symbols = symbols_;
    symbols.size = count();
    quads loaded;
    WARPPACK_UNROLL
    for (u32 row = 0; row < group_rows; ++row) {
      const u32 i = start + row * field::row_elements;
      loaded.at[row] = IsWhole       ? symbols.template load<1>(i).at[0]
                       : i < count() ? simt::load_clipped<1>(symbols, i).at[0]
                                     : 0;
    }
    return loaded;
  }

  /// Takes the round's words off the end, and returns where the warp's start, or `refused`. Has a
  /// barrier.
  WARPPACK_DEVICE u32 take_words(u32 round, u32 own_words) {
    const simt::warp warp = team_.own_warp();
    u32 all = own_words;
    u32 before = 0;
    u32* const of_warps = scratch_.group_words[round % 2];
    if (!simt::is_one_warp<Group> && warp.lane() == 0)
      of_warps[team_.thread() / simt::warp_size] = own_words;
    team_.sync();
    if constexpr (!simt::is_one_warp<Group>) {
      const u32 theirs = warp.lane() < simt::warp_count(team_) ? of_warps[warp.lane()] : 0;
      all = warp.sum(theirs);
      before = warp.sum(warp.lane() < team_.thread() / simt::warp_size ? theirs : 0);
    }
    if (all > words_left_) return refused;
    words_left_ -= all;
    return words_left_ + before;
  }

  template <bool IsWhole>
  WARPPACK_DEVICE bool restore(u32 round, u32 start, const quads& symbols) {
    u32 quad_bits[group_rows] = {};
    WARPPACK_UNROLL
    for (u32 row = 0; row < group_rows; ++row) {
      WARPPACK_UNROLL
      for (u32 k = 0; k < 4; ++k) {
        if (IsWhole || start + row * field::row_elements + k < count())
          quad_bits[row] +=
              static_cast<u32>(simt::index_by_byte(table(), symbols.at[row], k)->bits);
      }
    }
    const quad_places places(team_.own_warp(), quad_bits);
    const u32 first_word = take_words(round, places.words());
    if (first_word == refused) return false;
    if constexpr (requires { values_.keeps_any(start, group_size); }) {
      if (!values_.keeps_any(start - start % group_size, group_size)) return true;
    }

    // Two rows wait for memory together.
    constexpr u32 at_once = IsWhole && sizeof(Word) < 8 ? 2 : 1;
    WARPPACK_UNROLL
    for (u32 row = 0; row < group_rows; row += at_once) {
      const u32 i = start + row * field::row_elements;
      if (!IsWhole && i >= count()) break;
      simt::words<sizeof(Word)> made[at_once];
      WARPPACK_UNROLL
      for (u32 k = 0; k < at_once; ++k)
        made[k] = offsets_.read(32 * first_word + places.starts[row + k], symbols.at[row + k],
                                table(), bins_);
      WARPPACK_UNROLL
      for (u32 k = 0; k < at_once; ++k) {
        const u32 at = (i + k * field::row_elements) * u32{sizeof(Word)};
        IsWhole ? values_.store(at, made[k]) : simt::store_clipped(values_, at, made[k]);
      }
    }
    return true;
  }

  Group team_;
  Symbols symbols_;
  View values_;
  alphabet<Word> bins_;
  stored_offsets offsets_;
  decode_scratch& scratch_;
  u32 words_left_;
};

}  // namespace warppack::codecs::bins
