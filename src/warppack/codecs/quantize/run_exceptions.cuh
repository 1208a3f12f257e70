// Exceptions for a block in which each thread holds a group in its registers, and so each warp a
// span. A thread's masks are two words, and only what crosses groups takes the block.
#pragma once

#include "warppack/codecs/quantize/exceptions.cuh"

namespace warppack::codecs::quantize {

/// What the warps tell each other.
struct span_board {
  u32 marked[max_warps];  ///< A bit for each group that has an exception.
  u32 coded[max_warps];   ///< A bit for each that has another element.
  u32 sums[max_warps];
};

/// Finds a tile's exceptions, and writes their section and the outliers.
template <class Word>
class run_marker {
 public:
  static constexpr u32 scratch_bytes = sizeof(span_board);

  WARPPACK_DEVICE run_marker(u32 count, std::byte* staging, std::byte* scratch)
      : masks_(staging, count), board_(*reinterpret_cast<span_board*>(scratch)) {}

  /// Replaces the bits in a tile's `slots` with codes. A barrier must follow. Without this call
  /// there are no exceptions.
  template <class CodeOf, class Slots>
  WARPPACK_DEVICE void mark(simt::block block, CodeOf code_of, Slots slots) {
    const u32 group = block.thread();
    Word run[group_elements];
    slots.load_run(group, run);
    auto [exact, fresh] = take_codes(run, code_of);
    exact &= present_in(group, masks_.count);
    share_masks(block, exact);

    if (exact != 0) {
      // The first exception was held against nothing so far.
      const u32 first = group * group_elements;
      const u32 own = simt::lowest_bit(exact);
      const u32 before = group == 0 ? nowhere : last_up_to<true>(first - 1);
      const bool is_fresh = before == nowhere || slots(before) != slots(first + own);
      fresh = (fresh & ~(1U << own)) | u32{is_fresh} << own;
      if (own == 0) {
        const u32 source = code_source(first);
        run[0] = source == nowhere ? 0 : code_of(slots(source)).code;
      }
      WARPPACK_UNROLL
      for (u32 i = 1; i < group_elements; ++i) run[i] = has_bit(exact, i) ? run[i - 1] : run[i];
    }
    fresh &= exact;
    if (group < masks_.groups()) masks_.fresh[group] = fresh;

    const u32 words = (exact != 0 && exact != ~0U ? 1 : 0) + (fresh != 0 ? 1 : 0);
    placed_ = simt::exclusive_sum(block, board_.sums, simt::popcount(fresh) << 16 | words);
    slots.store_run(group, run);
  }

  WARPPACK_DEVICE u32 section_bytes() const {
    return placed_.total == 0 ? 0 : head_bytes(masks_.count) + 4 * (placed_.total & 0xffff);
  }
  WARPPACK_DEVICE u32 outlier_bytes() const { return (placed_.total >> 16) * u32{sizeof(Word)}; }

  /// Of a tile that has exceptions, without padding.
  template <class BitsAt>
  WARPPACK_DEVICE void write(simt::block block, std::byte* section, std::byte* outliers,
                             BitsAt bits_at) const {
    const simt::warp warp;
    const auto [exact, fresh] = own_masks(block);
    const u32 marked = warp.ballot(exact != 0);
    const span_view span{
        .first_group = block.thread() - warp.lane(),
        .exact = exact,
        .fresh = fresh,
        .head = {marked, marked & warp.ballot(exact != ~0U), warp.ballot(fresh != 0)},
        .words_at = head_bytes(masks_.count) + 4 * warp.shuffle(placed_.before & 0xffff, 0),
        .outliers_before = placed_.before >> 16};
    if (warp.lane() == 0 && span.first_group < masks_.groups())
      reinterpret_cast<span_head*>(section)[span.first_group / span_groups] = span.head;
    if (has_bit(span.head.mixed, warp.lane()))
      simt::store(section + span.exact_at(warp), simt::words<1>{exact});
    if (fresh != 0) simt::store(section + span.fresh_at(warp), simt::words<1>{fresh});

    Word* next = field::words_at<Word>(outliers) + span.outliers_before;
    WARPPACK_NO_UNROLL
    for (u32 left = fresh; left != 0; left &= left - 1)
      *next++ = bits_at(block.thread() * group_elements + simt::lowest_bit(left));
  }

 private:
  struct group_masks {
    u32 exact;
    u32 fresh;
  };

  template <class CodeOf>
  WARPPACK_DEVICE static group_masks take_codes(Word (&run)[group_elements], CodeOf code_of) {
    group_masks found{};
    Word last_exception = 0;
    WARPPACK_UNROLL
    for (u32 i = 0; i < group_elements; ++i) {
      const auto [code, holds] = code_of(run[i]);
      if (!holds) found.exact |= 1U << i;
      if (field::all_of(!holds, run[i] != last_exception)) found.fresh |= 1U << i;
      if (!holds) last_exception = run[i];
      run[i] = code;
    }
    return found;
  }

  /// Ends with a barrier.
  WARPPACK_DEVICE void share_masks(simt::block block, u32 exact) const {
    const simt::warp warp;
    const u32 group = block.thread();
    if (group < masks_.groups()) masks_.exact[group] = exact;
    const u32 marked = warp.ballot(exact != 0);
    const u32 coded = warp.ballot(exact != present_in(group, masks_.count));
    if (warp.lane() == 0) {
      board_.marked[group / span_groups] = marked;
      board_.coded[group / span_groups] = coded;
    }
    block.sync();
  }

  WARPPACK_DEVICE group_masks own_masks(simt::block block) const {
    if (block.thread() >= masks_.groups()) return {};
    return {masks_.exact[block.thread()], masks_.fresh[block.thread()]};
  }

  /// The last element up to `i` that is an exception, or that is none.
  template <bool IsException>
  WARPPACK_DEVICE u32 last_up_to(u32 i) const {
    const auto in_group = [&](u32 group) { return masks_.exact[group] ^ (IsException ? 0 : ~0U); };
    u32 group = i / group_elements;
    u32 elements = in_group(group) & ~(~1U << i % group_elements);
    if (elements == 0) {
      const u32* const spans = IsException ? board_.marked : board_.coded;
      u32 span = group / span_groups;
      u32 groups = spans[span] & ~(~0U << group % span_groups);
      WARPPACK_NO_UNROLL
      while (groups == 0 && span != 0) groups = spans[--span];
      if (groups == 0) return nowhere;
      group = span * span_groups + bit_length(groups) - 1;
      elements = in_group(group);
    }
    return group * group_elements + bit_length(elements) - 1;
  }

  /// An exception has the last code before it, or else the tile's first.
  WARPPACK_DEVICE u32 code_source(u32 i) const {
    if (const u32 last = last_up_to<false>(i); last != nowhere) return last;
    WARPPACK_NO_UNROLL
    for (u32 span = 0; span * span_groups < masks_.groups(); ++span) {
      if (board_.coded[span] == 0) continue;
      const u32 group = span * span_groups + simt::lowest_bit(board_.coded[span]);
      return group * group_elements + simt::lowest_bit(~masks_.exact[group]);
    }
    return nowhere;
  }

  masks masks_;
  span_board& board_;
  /// Outliers in the high half, and the masks' stored words in the low.
  simt::prefix placed_{};
};

/// Puts a thread's exceptions back.
template <class Word>
class run_patcher {
 public:
  /// A warp's groups are a span. `scan` sums over all earlier groups, and is called unless all
  /// lanes find the sizes wrong. Returns false, for at least one group, if the exceptions are
  /// malformed.
  template <class Reader, class Scan>
  WARPPACK_DEVICE bool read(const Reader& reader, section_place section, section_place outliers,
                            u32 count, u32 group, Scan&& scan) {
    const simt::warp warp;
    const auto word_at = [&](u32 at) {
      return reader.template fetch<1>(section.offset + at).at[0];
    };
    if (head_bytes(count) > section.size) return false;
    span_head head{};
    if (const u32 at = warp.lane() * u32{sizeof head}; at < head_bytes(count))
      head = {word_at(at), word_at(at + 4), word_at(at + 8)};
    const u32 word_bytes = 4 * (simt::popcount(head.mixed) + simt::popcount(head.fresh));
    if (head_bytes(count) + warp.sum(word_bytes) != section.size) return false;

    const u32 number = group / span_groups;
    span_view span{};
    span.head = {warp.shuffle(head.marked, number), warp.shuffle(head.mixed, number),
                 warp.shuffle(head.fresh, number)};
    span.words_at = head_bytes(count) + warp.sum(warp.lane() < number ? word_bytes : 0);
    u32 exact = has_bit(span.head.marked, warp.lane()) ? ~0U : 0;
    if (has_bit(span.head.mixed, warp.lane())) exact = word_at(span.exact_at(warp));
    exact &= present_in(group, count);
    const u32 fresh =
        has_bit(span.head.fresh, warp.lane()) ? word_at(span.fresh_at(warp)) & exact : 0;

    u32 before[] = {simt::popcount(fresh)};
    scan(before);
    const u32 end = (before[0] + simt::popcount(fresh)) * u32{sizeof(Word)};
    const bool is_last = (group + 1) * group_elements >= count;
    if (is_last ? end != outliers.size : end > outliers.size) return false;
    if (exact == 0) return true;
    if (before[0] == 0 && !has_bit(fresh, simt::lowest_bit(exact))) return false;
    exact_ = exact;
    fresh_ = fresh;
    last_at_ = outliers.offset + end - u32{sizeof(Word)};
    return true;
  }

  /// Gives all exceptions the run's last outlier, which is right for a region of fills.
  template <class Reader>
  WARPPACK_DEVICE void patch_alike(const Reader& reader, Word (&run)[group_elements]) const {
    if (exact_ == 0) return;
    const Word last = outlier_at(reader, last_at_);
    WARPPACK_UNROLL
    for (u32 i = 0; i < group_elements; ++i) run[i] = has_bit(exact_, i) ? last : run[i];
  }

  /// Corrects those that come before the last fresh one, in a run that is in memory by now.
  template <class Reader>
  WARPPACK_DEVICE void patch_earlier(const Reader& reader, Word* run) const {
    if (fresh_ == 0) return;
    WARPPACK_NO_UNROLL
    for (u32 left = exact_ & ~(~0U << (bit_length(fresh_) - 1)); left != 0; left &= left - 1) {
      const u32 i = simt::lowest_bit(left);
      run[i] = outlier_at(reader, last_at_ - simt::popcount(fresh_ >> i >> 1) * u32{sizeof(Word)});
    }
  }

 private:
  template <class Reader>
  WARPPACK_DEVICE static Word outlier_at(const Reader& reader, u32 at) {
    return field::bits_as<Word>(reader.template fetch<sizeof(Word) / 4>(at));
  }

  u32 exact_ = 0;
  u32 fresh_ = 0;
  u32 last_at_ = 0;  ///< Where the outlier lies that the run's last exception has.
};

}  // namespace warppack::codecs::quantize
