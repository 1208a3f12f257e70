// A thread takes a run of 32 elements, which is a word of each plane, and transposes it in its
// registers. Planes that are not whole words go byte by byte, as on the CPU.
#pragma once

#include "warppack/codecs/bitshuffle/codec.hpp"
#include "warppack/codecs/device.cuh"

namespace warppack::codecs::bitshuffle {

inline constexpr u32 run_elements = 32;

/// Cut into fields of `bits`, the odd ones of `low` change places with the even ones of `high`.
WARPPACK_DEVICE void swap_fields(u32& low, u32& high, u32 bits) {
  const u32 was_low = low;
  if (bits >= 8) {
    low = simt::permute_bytes(was_low, high, bits == 8 ? 0x6240 : 0x5410);
    high = simt::permute_bytes(was_low, high, bits == 8 ? 0x7351 : 0x7632);
  } else {
    const u32 even = ~0U / ((1U << bits) + 1);
    low = blend_bits(even, was_low, high << bits);
    high = blend_bits(even, was_low >> bits, high);
  }
}

/// A thread's bits of a run of elements of `Width` bytes. Two threads share a run of 8-byte ones:
/// one has the low words, and the other the high.
template <u32 Width>
class run {
 public:
  static constexpr u32 threads = Width == 8 ? 2 : 1;

  WARPPACK_DEVICE run(u32 thread, std::byte* values, std::byte* planes, u32 plane_bytes)
      : values_(values + thread / threads * run_bytes + thread % threads * 4),
        planes_(planes + thread % threads * words * plane_bytes + thread / threads * 4),
        plane_bytes_(plane_bytes),
        first_piece_(thread / threads / runs_across_banks % pieces) {}

  WARPPACK_DEVICE void to_planes() const {
    u32 held[words];
    WARPPACK_UNROLL
    for (u32 piece = 0; piece < pieces; ++piece) {
      const auto loaded = load_piece(piece_at(piece));
      WARPPACK_UNROLL
      for (u32 i = 0; i < piece_words; ++i) held[piece * piece_words + i] = loaded.at[i];
    }
    WARPPACK_UNROLL
    for (u32 level = 0; level < levels; ++level) swap_level(held, level);
    const u32 back = (run_elements - first_element()) % run_elements;
    WARPPACK_UNROLL
    for (u32 i = 0; i < words; ++i) *plane_word(i) = simt::funnel_shift(held[i], held[i], back);
  }

  WARPPACK_DEVICE void to_values() const {
    u32 held[words];
    WARPPACK_UNROLL
    for (u32 i = 0; i < words; ++i) {
      const u32 word = *plane_word(i);
      held[i] = simt::funnel_shift(word, word, first_element());
    }
    WARPPACK_UNROLL
    for (u32 level = 0; level < levels; ++level) swap_level(held, levels - 1 - level);
    WARPPACK_UNROLL
    for (u32 piece = 0; piece < pieces; ++piece) {
      simt::words<piece_words> made;
      WARPPACK_UNROLL
      for (u32 i = 0; i < piece_words; ++i) made.at[i] = held[piece * piece_words + i];
      store_piece(piece_at(piece), made);
    }
  }

 private:
  static constexpr u32 run_bytes = run_elements * Width;
  static constexpr u32 words = run_bytes / 4 / threads;
  static constexpr u32 piece_words = 4;
  static constexpr u32 pieces = words / piece_words;
  static constexpr u32 runs_across_banks = greater(128 / run_bytes, 1U);
  static constexpr u32 levels = 5;

  WARPPACK_DEVICE static simt::words<piece_words> load_piece(const std::byte* from) {
    const auto* const halves = reinterpret_cast<const u32*>(from);
    return threads == 1 ? simt::load<piece_words>(from)
                        : simt::words<piece_words>{{halves[0], halves[2], halves[4], halves[6]}};
  }

  WARPPACK_DEVICE static void store_piece(std::byte* to, const simt::words<piece_words>& piece) {
    if constexpr (threads == 1) {
      simt::store(to, piece);
    } else {
      WARPPACK_UNROLL
      for (u32 i = 0; i < piece_words; ++i) reinterpret_cast<u32*>(to)[2 * i] = piece.at[i];
    }
  }

  /// Each level exchanges a bit of the place within a word with a bit of the word's index, from the
  /// highest down. With fewer than 32 words, the index's bits come round again.
  WARPPACK_DEVICE static void swap_level(u32 (&held)[words], u32 level) {
    constexpr u32 index_bits = Width == 1 ? 3 : Width == 2 ? 4 : 5;
    const u32 distance = words / 2 >> level % index_bits;
    WARPPACK_UNROLL
    for (u32 i = 0; i < words; ++i) {
      if ((i & distance) == 0) swap_fields(held[i], held[i | distance], 16 >> level);
    }
  }

  /// Where word `i` of the transposed run lies. The levels that came round have rotated its index.
  WARPPACK_DEVICE u32* plane_word(u32 i) const {
    const u32 shifted = i * (run_elements / words);
    const u32 plane = shifted % words + shifted / words;
    return reinterpret_cast<u32*>(planes_ + std::size_t{plane} * plane_bytes_);
  }

  /// Runs that start in the same bank of shared memory begin at different pieces, and wrap around.
  /// That only rotates their planes' words, by `first_element` bits.
  WARPPACK_DEVICE std::byte* piece_at(u32 piece) const {
    return values_ + (first_piece_ + piece) * (run_bytes / pieces) % run_bytes;
  }

  WARPPACK_DEVICE u32 first_element() const { return first_piece_ * (run_elements / pieces); }

  std::byte* values_;
  std::byte* planes_;
  u32 plane_bytes_;
  u32 first_piece_;
};

template <direction Way, u32 Width>
WARPPACK_DEVICE void shuffle_runs(simt::block block, stream values, std::byte* planes) {
  const u32 plane_bytes = values.size / Width / 8;
  WARPPACK_NO_UNROLL
  for (u32 thread = block.thread(); thread < plane_bytes / 4 * run<Width>::threads;
       thread += block.size()) {
    const run<Width> own(thread, values.data, planes, plane_bytes);
    Way == direction::to_planes ? own.to_planes() : own.to_values();
  }
}

template <direction Way>
WARPPACK_DEVICE void shuffle_in_block(simt::block block, const step& work) {
  const stream values = work.values;
  std::byte* const planes = work.ports[0].data;
  const u32 width = size_of(work.stage->input.type);
  if (count_of(work) / 8 % 4 != 0) {
    return shuffle(Way, values, planes, width, block.thread(), block.size());
  }
  copy_rest(Way, values, planes, width, block.thread(), block.size());
  if (width == 1) shuffle_runs<Way, 1>(block, values, planes);
  if (width == 2) shuffle_runs<Way, 2>(block, values, planes);
  if (width == 4) shuffle_runs<Way, 4>(block, values, planes);
  if (width == 8) shuffle_runs<Way, 8>(block, values, planes);
}

struct device {
  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory) {
    shuffle_in_block<direction::to_planes>(block, work);
    work.ports[0].size = work.values.size;
    return 0;
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* /*scratch*/) {
    if (section.size != 0 || work.ports[0].size != work.values.size) return false;
    shuffle_in_block<direction::to_values>(block, work);
    return true;
  }
};

}  // namespace warppack::codecs::bitshuffle
