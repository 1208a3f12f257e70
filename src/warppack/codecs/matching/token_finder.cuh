// Decodes the formats whose sequences are runs of whole bytes, or *tokens*. It finds a slab's
// tokens in parallel, although each one's place depends on the one before.
//
// 1. Each thread sweeps its slice backwards, and notes for every byte how far a parse that started
//    there would get by the time it left the slice.
// 2. One thread follows those hops from the slab's first token, which gives each slice its own.
//    In a large block each warp may first follow its own slices from a guess. Parses soon merge,
//    and from there on the one thread takes the warp's word for it.
// 3. Each thread walks its slice from there.
//
// A `Format` has:
//
//   shortest_token, offsets             a size that divides a slice's, and the offsets' `reach`
//   first_byte_mask                     the bits of the input's first byte that count
//   has_shortcuts                       whether large blocks guess, and pass long tokens unswept
//   short_size(first, second, bytes)    of the token at `bytes`, whose first two are given as well;
//                                       0 if it may be over `longest_short_token`
//   skip(bytes, place, end)             the next token's place; if that is `end` or more, any such
//   read(byte_at, size, at, sequence)   moves `at` past a token; false if that is malformed
#pragma once

#include "warppack/codecs/matching/expander.cuh"

namespace warppack::codecs::matching {

template <class Format, class Group>
class token_finder {
 public:
  WARPPACK_DEVICE token_finder(Group block, std::byte* scratch, const std::byte* input, u32 size)
      : block_(block), scratch_(scratch), input_(input), size_(size) {}

  /// Loads the slab whose first token is at `first`, and returns how many tokens it has. Ends with
  /// a barrier.
  WARPPACK_DEVICE u32 find(u32 first) {
    origin_ = first - simt::misalignment(input_ + first, 16);
    u32 length = lesser(size_ - origin_, slab_bytes());
    const u32 own_slice = slice_bytes * block_.thread();
    load(length);
    if (Format::first_byte_mask != 0xff && first == 0 && block_.thread() == 0) {
      slab()[first - origin_] &= Format::first_byte_mask;
    }
    slice_entries()[block_.thread()] = no_entry;
    block_.sync();
    if (Format::has_shortcuts && takes_most_of_slab(first - origin_, length)) {
      length = first - origin_ + 1;
    }
    if (own_slice < length) sweep(own_slice);
    const u32 swept = ceil_div(length, slice_bytes) * slice_bytes;
    auto* const margin = reinterpret_cast<u32*>(hops() + swept);
    if (block_.thread() < slab_margin / 4) margin[block_.thread()] = 0;
    if constexpr (simt::is_one_warp<Group>) margin[simt::warp_size + block_.thread()] = 0;
    block_.sync();
    const bool guesses = Format::has_shortcuts && block_.size() >= fewest_threads_to_guess;
    const u32 entry = guesses ? enter_by_guessing(first, length) : enter_in_turn(first, length);
    const u32 own_count = walk(own_slice, entry, lesser(own_slice + slice_bytes, length));
    const simt::prefix placed = simt::exclusive_sum(block_, expander_sums(scratch_), own_count);
    for (u32 i = 0; i < own_count; ++i) {
      tokens()[placed.before + i] = static_cast<u16>(own_slice + hops()[own_slice + i]);
    }
    if (own_count != 0 && placed.before + own_count == placed.total) {
      u32 at = origin_ + tokens()[placed.total - 1];
      slab_end().is_sound = read_at(at, slab_end().last);
    }
    block_.sync();
    return placed.total;
  }

  /// Where the next slab's first token is; the block's size or more if there is none.
  WARPPACK_DEVICE u32 next_first() const { return slab_end().next_first; }

  /// Only the last token can reach past the slab, and that has been read.
  WARPPACK_DEVICE bool read(u32 token, u32 count, sequence& into) const {
    if (token + 1 == count) {
      into = slab_end().last;
      return slab_end().is_sound;
    }
    u32 at = origin_ + tokens()[token];
    const auto byte_at = [&](u32 place) -> u32 { return slab()[place - origin_]; };
    return Format::read(byte_at, size_, at, into);
  }

 private:
  static constexpr u16 no_entry = 0xffff;
  static constexpr u32 fewest_threads_to_guess = 128;
  static constexpr u32 fewest_threads_to_skip = 512;
  static constexpr u32 warp_bytes = simt::warp_size * slice_bytes;

  /// What a warp's guess led to.
  struct guess {
    u16 entries[simt::warp_size];
    u16 exit;
    u16 true_from;  ///< The place where the true parse joins it.
  };

  WARPPACK_DEVICE static u32 slice_of(u32 place) {
    return multiply_high(place, 0xffffffffU / slice_bytes + 1);
  }

  WARPPACK_DEVICE token_finder_layout layout() const {
    return {block_.size(), Format::offsets, Format::shortest_token};
  }
  WARPPACK_DEVICE u32 slab_bytes() const { return slice_bytes * block_.size(); }
  WARPPACK_DEVICE u8* slab() const { return reinterpret_cast<u8*>(scratch_ + layout().slab); }
  WARPPACK_DEVICE u8* hops() const { return reinterpret_cast<u8*>(scratch_ + layout().hops); }
  WARPPACK_DEVICE u16* slice_entries() const {
    return reinterpret_cast<u16*>(scratch_ + layout().slice_entries);
  }
  WARPPACK_DEVICE u16* tokens() const { return reinterpret_cast<u16*>(scratch_ + layout().tokens); }
  WARPPACK_DEVICE slab_ending& slab_end() const {
    return *reinterpret_cast<slab_ending*>(scratch_ + layout().ending);
  }

  WARPPACK_DEVICE bool read_at(u32& at, sequence& into) const {
    const auto byte_at = [&](u32 place) -> u32 {
      const u32 in_slab = place - origin_;
      return in_slab < slab_bytes() + slab_margin ? slab()[in_slab]
                                                  : static_cast<u8>(input_[place]);
    };
    return Format::read(byte_at, size_, at, into);
  }

  /// The place in the slab after a token of any size. Nothing follows a malformed one.
  WARPPACK_DEVICE u32 after_token(u32 place) const {
    u32 at = origin_ + place;
    sequence passed;
    return (read_at(at, passed) ? at : size_) - origin_;
  }

  /// Such a token gets a large slab to itself, which spares sweeping its literals.
  WARPPACK_DEVICE bool takes_most_of_slab(u32 place, u32 length) const {
    if (block_.size() < fewest_threads_to_skip || length < slab_bytes()) return false;
    return block_.own_warp().ballot(Format::skip(slab(), place, length / 2) >= length / 2) != 0;
  }

  /// The origin is aligned, and so may lie before the input; there and past the end are zeros.
  WARPPACK_DEVICE void load(u32 length) const {
    auto* const to = reinterpret_cast<std::byte*>(slab());
    const u32 end = lesser(length + slice_bytes, slab_bytes()) + slab_margin;
    for (u32 offset = 16 * block_.thread(); offset < end; offset += 16 * block_.size()) {
      simt::copy_16_clipped(to + offset, input_, size_, origin_ + offset);
    }
    simt::wait_for_copies();
  }

  /// A hop fits a byte. It is 0 if it would pass a token whose lengths run on for too long.
  WARPPACK_DEVICE void sweep(u32 slice) const {
    // No token is shorter, so this many places can be done at once.
    constexpr u32 group = Format::shortest_token;
    const u8* const bytes = slab() + slice;
    u8* const own_hops = hops() + slice;
    u32 words[slice_bytes / 4 + 1];
    WARPPACK_UNROLL
    for (u32 i = 0; i <= slice_bytes / 4; ++i) words[i] = reinterpret_cast<const u32*>(bytes)[i];
    const auto byte_at = [&](u32 place) { return words[place / 4] >> 8 * (place % 4) & 0xff; };

    WARPPACK_UNROLL
    for (u32 end = slice_bytes; end > 0; end -= group) {
      u32 hop[group];
      WARPPACK_UNROLL
      for (u32 i = 0; i < group; ++i) {
        const u32 place = end - group + i;
        const u32 size = Format::short_size(byte_at(place), byte_at(place + 1), bytes + place);
        const bool stays = size - 1 < slice_bytes - 1 - place;
        const u32 rest = stays ? own_hops[place + size] : 0;
        hop[i] = stays && rest == 0 ? 0 : size + rest;
      }
      WARPPACK_UNROLL
      for (u32 i = 0; i < group; ++i) own_hops[end - group + i] = static_cast<u8>(hop[i]);
    }
  }

  /// For a slice whose hop is 0.
  WARPPACK_DEVICE u32 pass_slice(u32 place, u32 length) const {
    const u32 slice_end = lesser((slice_of(place) + 1) * slice_bytes, length);
    while (place < slice_end) place = after_token(place);
    return place;
  }

  // Both of these return the place of the first token in the caller's slice, or `no_entry`.

  WARPPACK_DEVICE u32 enter_in_turn(u32 first, u32 length) const {
    if (block_.thread() == 0) {
      u32 place = first - origin_;
      WARPPACK_NO_UNROLL
      while (place < length) {
        // A hop of 0, as all past the slab are, goes nowhere. So several can go between tests.
        u32 distance = 0;
        WARPPACK_UNROLL
        for (u32 i = 0; i < 8; ++i) {
          distance = hops()[place];
          slice_entries()[slice_of(place)] = static_cast<u16>(place);
          place += distance;
        }
        if (distance == 0) place = pass_slice(place, length);
      }
      slab_end().next_first = origin_ + place;
    }
    block_.sync();
    return slice_entries()[block_.thread()];
  }

  WARPPACK_DEVICE u32 enter_by_guessing(u32 first, u32 length) const {
    const simt::warp warp = block_.own_warp();
    auto* const guesses = reinterpret_cast<guess*>(slice_entries() + block_.size());
    const u32 own_warp = simt::warp_index(block_);
    guess& own = guesses[own_warp];
    own.entries[warp.lane()] = no_entry;
    warp.sync();
    if (warp.lane() == 0) {
      const u32 end = lesser((own_warp + 1) * warp_bytes, length);
      u32 place = greater(own_warp * warp_bytes, first - origin_);
      WARPPACK_NO_UNROLL
      for (u32 distance = 1; place < end && distance != 0; place += distance) {
        distance = hops()[place];
        own.entries[slice_of(place) % simt::warp_size] = static_cast<u16>(place);
      }
      own.exit = static_cast<u16>(place);
      own.true_from = no_entry;
    }
    block_.sync();

    if (block_.thread() == 0) {
      u32 place = first - origin_;
      WARPPACK_NO_UNROLL
      while (place < length) {
        const u32 slice = slice_of(place);
        guess& met = guesses[slice / simt::warp_size];
        const u32 distance = hops()[place];
        const u32 exit = met.exit;
        const bool joins = met.entries[slice % simt::warp_size] == place && distance != 0;
        (joins ? met.true_from : slice_entries()[slice]) = static_cast<u16>(place);
        place = joins ? exit : distance != 0 ? place + distance : pass_slice(place, length);
      }
      slab_end().next_first = origin_ + place;
    }
    block_.sync();
    const u32 guessed = own.entries[warp.lane()];
    return guessed != no_entry && guessed >= own.true_from ? guessed
                                                           : slice_entries()[block_.thread()];
  }

  /// Leaves the places of the slice's tokens in its hops, and returns how many there are.
  WARPPACK_DEVICE u32 walk(u32 slice, u32 place, u32 end) const {
    u32 count = 0;
    WARPPACK_NO_UNROLL
    for (; place < end; place = Format::skip(slab(), place, end)) {
      hops()[slice + count++] = static_cast<u8>(place - slice);
    }
    return count;
  }

  Group block_;
  std::byte* scratch_;
  const std::byte* input_;
  u32 size_;
  u32 origin_ = 0;  ///< The slab's place in the input. It wraps around if that is negative.
};

/// `scratch` is as `token_finder_layout` says. Nothing is written past `capacity`, so with 0 this
/// only checks and measures.
template <class Format, class Group>
WARPPACK_DEVICE expansion decode_tokens(Group block, const std::byte* input, u32 size,
                                        std::byte* out, u32 capacity, std::byte* scratch) {
  expander<Group, Format::offsets> output(block, scratch, input, out, capacity);
  token_finder<Format, Group> tokens(block, scratch, input, size);
  WARPPACK_NO_UNROLL
  for (u32 first = 0; first < size;) {
    const u32 count = tokens.find(first);
    first = simt::warp{}.shuffle(tokens.next_first(), 0);
    WARPPACK_NO_UNROLL
    for (u32 done = 0; done < count; done += sequences_per_thread * block.size()) {
      thread_sequences own = {};
      bool sound = true;
      WARPPACK_UNROLL
      for (u32 i = 0; i < sequences_per_thread; ++i) {
        const u32 token = done + sequences_per_thread * block.thread() + i;
        if (token < count) sound &= tokens.read(token, count, own[i]);
      }
      if (!output.append(own, sound)) return {false, 0};
    }
  }
  return {true, output.size()};
}

}  // namespace warppack::codecs::matching
