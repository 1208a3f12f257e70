// Patches: the few elements of a group that need bits flipped after it is decoded. See spec.md.
#pragma once

#include "warppack/codecs/light/group.hpp"

namespace warppack::codecs::light {

inline constexpr u32 position_bits = 9;

struct patch_shape {
  u32 count;
  u32 bits;  ///< Of each patch's flips.

  WARPPACK_TEAM u32 bits_each() const { return position_bits + bits; }
  WARPPACK_TEAM u32 words() const { return ceil_div(count * bits_each(), 32U); }
};

/// Sets the bits of `value` from bit `first` on. Touches only the words in which it has ones.
template <class Crew>
WARPPACK_TEAM void put_bits(std::byte* words, u32 first, u64 value) {
  const u32 shift = first % 32;
  const u64 upper = value >> 1 >> (31 - shift);
  const u32 parts[] = {static_cast<u32>(value) << shift, static_cast<u32>(upper),
                       static_cast<u32>(upper >> 32)};
  WARPPACK_UNROLL
  for (u32 i = 0; i < 3; ++i) {
    if (parts[i] != 0) Crew::set_bits(words + 4 * (first / 32 + i), parts[i]);
  }
}

/// `bits` bits, one at least, from bit `first` on. Touches only the words that hold them.
template <class T, class Crew>
WARPPACK_TEAM T get_bits(const std::byte* words, u32 first, u32 bits) {
  const u32 shift = first % 32;
  u64 value = Crew::word(words, first / 32) >> shift;
  if (shift + bits > 32) value |= u64{Crew::word(words, first / 32 + 1)} << (32 - shift);
  if (sizeof(T) == 8 && shift + bits > 64) {
    value |= u64{Crew::word(words, first / 32 + 2)} << (64 - shift);
  }
  return static_cast<T>(value) & low_bits<T>(bits);
}

/// The end of a section: nothing, or two words for each group and then the groups' patches.
struct patch_table {
  std::byte* data;
  u32 bytes;
  u32 groups;

  /// All of the section after its first `offset` bytes.
  WARPPACK_TEAM patch_table(const stage_view& work, u32 offset)
      : data(work.section + offset),
        bytes(work.section_bytes - offset),
        groups(work.values.groups()) {}

  /// What an encoder may spend: a byte for each element. A short stream, such as a dictionary, has
  /// room for every element, so that it is never the reason why a tile is refused.
  WARPPACK_TEAM static u32 room_for(stream_type input) {
    const patch_shape all{lesser(most_elements(input), group_size), 8U << width_shift(input.type)};
    return 12 * most_groups(input) + greater(most_elements(input) / 4, all.words()) * 4;
  }

  WARPPACK_TEAM static bool fits(const stage_view& work, u32 offset) {
    return work.section_bytes == offset ||
           (work.section_bytes % 4 == 0 && work.section_bytes >= offset + 8 * work.values.groups());
  }

  WARPPACK_TEAM u32 bytes_with(u32 words) const { return words == 0 ? 0 : 8 * groups + 4 * words; }

  /// Writes a group's patches, if there is room, after the `first_word` words of earlier groups.
  /// Only if it has any is `mark_patched()` called, and then `flips_at(position)` for each.
  template <class Crew, class MarkPatched, class FlipsAt>
  WARPPACK_TEAM void write(Crew crew, u32 group, u32 first_word, patch_shape shape,
                           MarkPatched&& mark_patched, FlipsAt&& flips_at) const {
    if (group >= groups || bytes_with(first_word + shape.words()) > bytes) return;
    if (crew.lane() == 0) {
      store_aligned(data + 8 * group, first_word);
      store_aligned(data + 8 * group + 4, shape.bits << 16 | shape.count);
    }
    if (shape.count == 0) return;
    std::byte* const words = data + 8 * groups + 4 * first_word;
    crew.zero_words(words, shape.words());
    crew.for_each_marked(mark_patched(), [&](u32 position, u32 rank) {
      const u64 flips = flips_at(position);
      put_bits<Crew>(words, rank * shape.bits_each(), flips << position_bits | position);
      if (const u64 rest = flips >> (64 - position_bits); rest != 0)
        put_bits<Crew>(words, rank * shape.bits_each() + 64, rest);
    });
  }

  /// Flips the bits from `shift` up.
  template <class Crew, class T>
  WARPPACK_TEAM bool apply(Crew crew, const elements& stream, u32 group, u32 shift,
                           held<T, Crew>& values) const {
    if (bytes == 0) return true;
    const u32 first_word = Crew::word(data, 2 * group);
    const u32 packed_shape = Crew::word(data, 2 * group + 1);
    const patch_shape shape{packed_shape & 0xffff, packed_shape >> 16};
    if (shape.count == 0) return true;
    const u32 count = stream.count_in(group);
    if (shape.count > count || shape.bits == 0 || shape.bits + shift > stream.bits() ||
        u64{first_word} + shape.words() > bytes / 4 - 2 * groups) {
      return false;
    }

    const std::byte* const words = data + 8 * groups + 4 * first_word;
    T* const flips = crew.begin_flips(values);
    bool sound = true;
    u32 rank = crew.lane();
#ifndef __CUDACC__
    if constexpr (Crew::lanes == 1) {
      rank = flip_by_loads(words, shape, count, shift, flips);
    }
#endif
    WARPPACK_NO_UNROLL
    for (; rank < shape.count; rank += Crew::lanes) {
      const u32 first = rank * shape.bits_each();
      const u32 position = get_bits<u32, Crew>(words, first, position_bits);
      sound &= position < count &&
               (rank == 0 ||
                get_bits<u32, Crew>(words, first - shape.bits_each(), position_bits) < position);
      flips[position] ^= get_bits<T, Crew>(words, first + position_bits, shape.bits) << shift;
    }
    crew.end_flips(values);
    return sound;
  }

#ifndef __CUDACC__
 private:
  /// A CPU reads a patch with one unaligned load. Returns how many it applied, and leaves to
  /// `apply` those from the first that is too long, too near the section's end, or out of order.
  template <class T>
  u32 flip_by_loads(const std::byte* words, patch_shape shape, u32 count, u32 shift,
                    T* values) const {
    const std::size_t room = data + bytes - words;
    if (shape.bits_each() > 57 || room < 8) return 0;
    const std::size_t each = shape.bits_each();
    const std::size_t end = lesser(shape.count * each, 8 * (room - 7));
    const T mask = low_bits<T>(shape.bits);
    u32 rank = 0;
    for (std::size_t first = 0, least = 0; first < end; first += each, ++rank) {
      const u64 patch = load_le<u64>(words + first / 8) >> first % 8;
      const std::size_t position = patch % group_size;
      if (position < least || position >= count) break;
      values[position] ^= (static_cast<T>(patch >> position_bits) & mask) << shift;
      least = position + 1;
    }
    return rank;
  }
#endif
};

}  // namespace warppack::codecs::light
