// A block turns sequences into bytes, in a time that does not depend on how they chain.
//
// The output is made a window at a time. First each byte of the window gets an entry: its value, if
// it is a literal or a copy from before the window, or else the place in the window that it copies.
// Then entries are replaced by the entries that they point to until all are values. Threads write
// back as they go, so chains halve with every step. A value is kept as a pointer to an entry that
// points to itself, so a step needs no test.
#pragma once

#include "warppack/codecs/matching/device_layout.hpp"
#include "warppack/simt/collectives.cuh"
#include "warppack/simt/copy.cuh"

namespace warppack::codecs::matching {

/// What a thread hands the expander at a time.
using thread_sequences = sequence[sequences_per_thread];

// In a large kernel nvcc may leave a range-based loop over them rolled, and them in local memory.
// NOLINTBEGIN(modernize-loop-convert)

/// For literals that lie end to end: sets where each sequence's are, counting on from `taken`.
/// `sums` is as for `exclusive_sum`, whose barrier this has.
template <class Group>
WARPPACK_DEVICE void place_literals(Group block, u32* sums, thread_sequences& own, u32& taken) {
  u32 own_literals = 0;
  WARPPACK_UNROLL
  for (u32 i = 0; i < sequences_per_thread; ++i) own_literals += own[i].literals;
  const simt::prefix placed = simt::exclusive_sum(block, sums, own_literals);
  u32 at = taken + placed.before;
  taken += placed.total;
  WARPPACK_UNROLL
  for (u32 i = 0; i < sequences_per_thread; ++i) {
    own[i].literals_at = at;
    at += own[i].literals;
  }
}

template <class Group, reach Offsets = reach::near>
class expander {
 public:
  /// Once the output passes `capacity` it is only measured.
  WARPPACK_DEVICE expander(Group block, std::byte* scratch, const std::byte* literals,
                           std::byte* out, u32 capacity)
      : block_(block), scratch_(scratch), literals_(literals), out_(out), capacity_(capacity) {
    starts()[block.thread()] = 0;
    for (u32 value = block.thread(); value < 256; value += block.size()) {
      reinterpret_cast<u16*>(values())[value] = static_cast<u16>(entry_for_value(value));
    }
  }

  WARPPACK_DEVICE u32 size() const { return size_; }

  /// For the sequences that follow. Literals may lie in the output, as long as none lies before the
  /// place where it belongs.
  WARPPACK_DEVICE void take_literals_from(const std::byte* literals) { literals_ = literals; }

  WARPPACK_DEVICE void only_measure() { capacity_ = 0; }

  /// Appends every thread's sequences, in thread order. Empty ones may only come last, and together
  /// they must be under 2^31 bytes. Returns false if any thread is not `sound`, or a match reaches
  /// before the start, or the output passes its limit. Ends with a barrier.
  WARPPACK_DEVICE bool append(const thread_sequences& own, bool sound) {
    u32 own_bytes = 0;
    WARPPACK_UNROLL
    for (u32 i = 0; i < sequences_per_thread; ++i) own_bytes += own[i].literals + own[i].match;
    const simt::prefix placed = simt::exclusive_sum(block_, expander_sums(scratch_), own_bytes);
    const u32 own_start = size_ + placed.before;
    u32 cursor = size_;
    size_ += placed.total;

    u32 at = own_start;
    WARPPACK_UNROLL
    for (u32 i = 0; i < sequences_per_thread; ++i) {
      at += own[i].literals;
      sound &= own[i].match == 0 || own[i].offset - 1 < at;
      at += own[i].match;
    }
    sound &= size_ <= max_output_bytes;
    if (size_ > capacity_ || cursor == size_) return block_.all(sound);

    WARPPACK_NO_UNROLL
    while (cursor < size_) {
      const window next = window_at(cursor);
      publish(own, own_start, next);
      if (!block_.all(sound)) return false;
      const u32 copied = copy_long_run(cursor);
      if (copied == 0) {
        fill_entries(next);
        block_.sync();
        resolve_entries(next);
      }
      starts()[block_.thread()] = 0;
      block_.sync();
      cursor += copied != 0 ? copied : next.end - next.begin;
    }
    return true;
  }

 private:
  static constexpr u32 rows_at_once = 4;

  // An entry is a byte offset from `values()`.
  WARPPACK_DEVICE static u32 entry_for_value(u32 value) { return 2 * value; }
  WARPPACK_DEVICE static u32 entry_for_place(u32 place) { return 2 * (256 + place); }
  /// In two entries side by side, the bits that are set only if one is not yet a value.
  static constexpr u32 place_bits = 0xfe00fe00;
  /// A run of this length is worth a turn of its own.
  static constexpr u32 long_run = 2048;

  /// Its origin is at an aligned address, up to three bytes before its first byte.
  struct window {
    u32 origin;
    u32 begin;
    u32 end;
  };

  WARPPACK_DEVICE expander_layout layout() const { return expander_layout(block_.size(), Offsets); }
  WARPPACK_DEVICE expander_head& head() const {
    return *reinterpret_cast<expander_head*>(scratch_);
  }
  /// A bit for each byte of the window where a sequence starts.
  WARPPACK_DEVICE u32* starts() const { return reinterpret_cast<u32*>(scratch_ + layout().starts); }
  WARPPACK_DEVICE window_sequence* sequences() const {
    return reinterpret_cast<window_sequence*>(scratch_ + layout().sequences);
  }
  WARPPACK_DEVICE u32* far_offsets() const {
    return reinterpret_cast<u32*>(scratch_ + layout().far_offsets);
  }
  WARPPACK_DEVICE std::byte* values() const { return scratch_ + layout().values; }
  WARPPACK_DEVICE u16* entries() const {
    return reinterpret_cast<u16*>(scratch_ + layout().entries);
  }

  WARPPACK_DEVICE window window_at(u32 cursor) const {
    const u32 begin = simt::misalignment(out_ + cursor, 4);
    const u32 room = lesser(window_bytes_per_thread * block_.size(), largest_window);
    return {cursor - begin, begin, lesser(begin + size_ - cursor, room)};
  }

  WARPPACK_DEVICE void publish(const thread_sequences& own, u32 start, window into) const {
    const u32 cursor = into.origin + into.begin;
    const u32 limit = into.origin + into.end;
    WARPPACK_UNROLL
    for (u32 i = 0; i < sequences_per_thread; ++i) {
      const u32 index = sequences_per_thread * block_.thread() + i;
      const u32 match_at = start + own[i].literals;
      const u32 end = match_at + own[i].match;
      if (start < limit && end > cursor && end != start) {
        const u32 shift = own[i].literals_at - start;
        const u32 place = start <= cursor ? 0 : start - into.origin;
        simt::atomic_or(&starts()[place / 32], 1U << place % 32);
        sequences()[index] = {
            shift + into.origin,
            static_cast<u16>(lesser(greater(match_at, cursor), limit) - into.origin),
            static_cast<u16>(own[i].offset)};
        if constexpr (Offsets == reach::far) far_offsets()[index] = own[i].offset;
        if (start <= cursor) {
          expander_head& covering = head();
          covering.first = index;
          covering.literal_shift = shift;
          covering.match_at = match_at;
          covering.end = end;
          covering.offset = own[i].offset;
        }
      }
      start = end;
    }
  }

  /// If a long run of literals or of one match starts at `cursor`, copies it or a part of it.
  /// Returns how much.
  WARPPACK_DEVICE u32 copy_long_run(u32 cursor) const {
    const expander_head& covering = head();
    const bool literal = cursor < covering.match_at;
    u32 size = (literal ? covering.match_at : covering.end) - cursor;
    if (size < long_run) return 0;
    const std::byte* from = literals_ + (cursor + covering.literal_shift);
    if (literal) {
      const u64 lead =
          reinterpret_cast<std::uintptr_t>(from) - reinterpret_cast<std::uintptr_t>(out_ + cursor);
      if (lead < long_run) return lead == 0 ? size : 0;
      size = static_cast<u32>(lesser(u64{size}, lead));
    } else {
      // Any multiple of the offset that stays within the repeating part serves as well.
      const u32 distance = ((cursor - covering.match_at) / covering.offset + 1) * covering.offset;
      if (distance < long_run) return 0;
      size = lesser(size, distance);
      from = out_ + (cursor - distance);
    }
    simt::copy_bytes(block_.thread(), block_.size(), out_ + cursor, from, size);
    return size;
  }

  /// Each warp takes consecutive rows of 32 bytes, and finds a byte's sequence by counting starts.
  WARPPACK_DEVICE void fill_entries(window within) const {
    const simt::warp warp = block_.own_warp();
    const u32 rows = ceil_div(within.end, 32U);
    const u32 rows_each = align_up<rows_at_once>(ceil_div(rows, simt::warp_count(block_)));
    u32 row = simt::warp_index(block_) * rows_each;
    const u32 end_row = lesser(row + rows_each, rows);
    if (row >= rows) return;

    u32 starts_before = 0;
    for (u32 word = warp.lane(); word < row; word += 32)
      starts_before += simt::popcount(starts()[word]);
    u32 passed = head().first + warp.sum(starts_before) - 1;
    WARPPACK_NO_UNROLL
    for (; row < end_row; row += rows_at_once) {
      const auto marks = simt::load<rows_at_once>(reinterpret_cast<std::byte*>(starts() + row));
      const bool one_sequence = (marks.at[0] | marks.at[1] | marks.at[2] | marks.at[3]) == 0;
      if (warp.ballot(one_sequence) != 0 && fill_from_one_match(warp, within, 32 * row, passed))
        continue;
      passed = fill_rows(warp, within, 32 * row, marks, passed);
    }
  }

  /// How far back a byte of a match may copy from. One that overlaps itself repeats its first
  /// period, and going straight there saves a long chain.
  WARPPACK_DEVICE static u32 longest_distance(u32 into_match, u32 offset) {
    const u32 period = Offsets == reach::far ? lesser(offset, max_offset) : offset;
    return (simt::divide_small(into_match, period) + 1) * offset;
  }

  /// Four rows inside one match take a word a lane. Returns false if these rows are not that
  /// simple.
  WARPPACK_DEVICE bool fill_from_one_match(simt::warp warp, window within, u32 first,
                                           u32 index) const {
    const window_sequence match = sequences()[index];
    const u32 offset = Offsets == reach::far ? far_offsets()[index] : match.offset;
    if (warp.ballot(first < match.match_at || first + 32 * rows_at_once > within.end) != 0)
      return false;
    const u32 place = first + 4 * warp.lane();
    const auto source = static_cast<i32>(place - longest_distance(first - match.match_at, offset));
    const i32 from_first = source - static_cast<i32>(within.begin);
    const std::byte* const first_out = out_ + (within.origin + within.begin);
    u32 entry[4];
    WARPPACK_UNROLL
    for (i32 i = 0; i < 4; ++i) entry[i] = entry_for_place(source + i);
    if (from_first < 0) {
      WARPPACK_UNROLL
      for (i32 i = 0; i < 4; ++i) {
        if (from_first + i < 0)
          entry[i] = entry_for_value(static_cast<u32>(first_out[from_first + i]));
      }
    }
    simt::store(reinterpret_cast<std::byte*>(entries() + place),
                simt::words<2>{entry[1] << 16 | entry[0], entry[3] << 16 | entry[2]});
    return true;
  }

  /// `passed` is the last sequence that starts before these rows. Returns the same for the next.
  WARPPACK_DEVICE u32 fill_rows(simt::warp warp, window within, u32 first,
                                const simt::words<rows_at_once>& marks, u32 passed) const {
    const u32 own_and_lower = ~0U >> (31 - warp.lane());
    u32 literal_at[rows_at_once];
    i32 into_match[rows_at_once];
    u32 place[rows_at_once];
    u32 distance[rows_at_once];
    bool overlaps = false;
    WARPPACK_UNROLL
    for (u32 i = 0; i < rows_at_once; ++i) {
      const u32 index = passed + simt::popcount(marks.at[i] & own_and_lower);
      const auto own = simt::load<2>(reinterpret_cast<const std::byte*>(sequences() + index));
      passed += simt::popcount(marks.at[i]);
      // Lanes outside the window repeat its nearest byte.
      place[i] = lesser(first + 32 * i + warp.lane(), within.end - 1);
      if (i == 0) place[i] = greater(place[i], within.begin);
      literal_at[i] = own.at[0] + place[i];
      into_match[i] = static_cast<i32>(place[i] - (own.at[1] & 0xffff));
      distance[i] = Offsets == reach::far ? far_offsets()[index] : own.at[1] >> 16;
      overlaps |= into_match[i] >= static_cast<i32>(distance[i]);
    }
    if (warp.ballot(overlaps) != 0) {
      WARPPACK_UNROLL
      for (u32 i = 0; i < rows_at_once; ++i) {
        if (into_match[i] > 0) distance[i] = longest_distance(into_match[i], distance[i]);
      }
    }

    u32 entry[rows_at_once];
    WARPPACK_UNROLL
    for (u32 i = 0; i < rows_at_once; ++i) {
      const bool literal = into_match[i] < 0;
      const auto source = static_cast<i32>(place[i] - distance[i]);
      const std::byte* from =
          (literal ? literals_ : out_) + (literal ? literal_at[i] : within.origin + source);
      entry[i] = simt::load_byte_if(literal || source < static_cast<i32>(within.begin), from,
                                    256 + source);
    }
    WARPPACK_UNROLL
    for (u32 i = 0; i < rows_at_once; ++i) {
      entries()[first + 32 * i + warp.lane()] = static_cast<u16>(entry_for_value(entry[i]));
    }
    return passed;
  }

  /// Threads go through the window together from front to back, so most chains are already short.
  WARPPACK_DEVICE void resolve_entries(window within) const {
    const auto follow = [table = values()](u32 entry) -> u32 {
      return simt::racing_load(reinterpret_cast<const u16*>(table + entry));
    };
    const simt::warp warp = block_.own_warp();
    // The loops are the same for all lanes, which keeps them together; rows are filled four at a
    // time.
    WARPPACK_NO_UNROLL
    for (u32 first = 128 * simt::warp_index(block_); first < within.end;
         first += 4 * block_.size()) {
      const u32 place = first + 4 * warp.lane();
      auto* const own = reinterpret_cast<u64*>(entries() + place);
      const u64 four = *own;
      auto low = static_cast<u32>(four);
      auto high = static_cast<u32>(four >> 32);
      u32 entry[4] = {low & 0xffff, low >> 16, high & 0xffff, high >> 16};
      WARPPACK_NO_UNROLL
      while (warp.ballot(((low | high) & place_bits) != 0) != 0) {
        WARPPACK_UNROLL
        for (u32& one : entry) one = follow(one);
        low = simt::permute_bytes(entry[0], entry[1], 0x5410);
        high = simt::permute_bytes(entry[2], entry[3], 0x5410);
        simt::racing_store(own, u64{high} << 32 | low);
      }
      const u32 word = simt::permute_bytes(low >> 1, high >> 1, 0x6420);
      if (place >= within.begin && place + 4 <= within.end) {
        *reinterpret_cast<u32*>(out_ + (within.origin + place)) = word;
        continue;
      }
      WARPPACK_NO_UNROLL
      for (u32 at = greater(place, within.begin); at < lesser(place + 4, within.end); ++at) {
        out_[within.origin + at] = static_cast<std::byte>(word >> 8 * (at - place));
      }
    }
  }

  Group block_;
  std::byte* scratch_;
  const std::byte* literals_;
  std::byte* out_;
  u32 capacity_;
  u32 size_ = 0;
};

// NOLINTEND(modernize-loop-convert)

}  // namespace warppack::codecs::matching
