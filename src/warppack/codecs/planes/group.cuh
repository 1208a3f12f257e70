// One thread packs or unpacks a group in its registers, eight planes at a time.
//
// Folding puts a residual's sign first, and flips its other bits if that is set. Here that is done
// to the planes, where one instruction serves all 32 residuals.
#pragma once

#include "warppack/codecs/field/share.cuh"
#include "warppack/codecs/planes/codec.hpp"

namespace warppack::codecs::planes {

template <class Word>
WARPPACK_DEVICE u32 width_of(const Word (&group)[group_elements]) {
  Word all = 0;
  WARPPACK_UNROLL
  for (const Word word : group) all |= field::as_long_as_folded(word);
  return bit_length(all);
}

template <class Word>
WARPPACK_DEVICE void pack_group(const Word (&group)[group_elements], u32 width, u32* planes) {
  u32 signs = 0;
  WARPPACK_UNROLL
  for (u32 half = 8 * sizeof(Word); half != 0;) {
    half -= 32;
    WARPPACK_NO_UNROLL
    for (u32 bit = lesser(align_up<8>(width), half + 32); bit > half;) {
      bit -= 8;
      const u32 selector = 0x40 + 0x11 * (bit % 32 / 8);
      const auto pair = [&](u32 i) {
        return simt::permute_bytes(static_cast<u32>(group[i] >> half),
                                   static_cast<u32>(group[i + 8] >> half), selector);
      };
      u32 words[8];
      WARPPACK_UNROLL
      for (u32 k = 0; k < 8; ++k) words[k] = simt::permute_bytes(pair(k), pair(k + 16), 0x5410);
      transpose(words);
      if (bit + 8 >= width) planes[0] = signs = words[7];
      WARPPACK_UNROLL
      for (u32 k = 0; k < 8; ++k) {
        if (bit + k + 1 < width) planes[bit + k + 1] = words[k] ^ signs;
      }
    }
  }
}

/// A group's `width` planes at `offset`, which this reads through `reader` eight at a time.
template <class Reader>
class plane_source {
 public:
  WARPPACK_DEVICE plane_source(Reader& reader, u32 offset, u32 width)
      : reader_(reader), offset_(offset), width_(width), signs_(plane_at(0)) {}

  /// Where the residuals' highest bytes start. Those have the signs.
  WARPPACK_DEVICE u32 highest_bit() const { return (greater(width_, 1U) - 1) / 8 * 8; }

  /// Byte i / 8 of word i % 8 is residual i's, from `bit` on.
  WARPPACK_DEVICE simt::words<8> bytes_from(u32 bit) const {
    simt::words<8> words;
    WARPPACK_UNROLL
    for (u32 k = 0; k < 8; ++k) words.at[k] = plane_at(bit + k + 1);
    reader_.checksum.add(offset_ + 4 * (bit + 1), words);
    WARPPACK_UNROLL
    for (u32& word : words.at) word ^= signs_;
    transpose(words.at);
    return words;
  }

  WARPPACK_DEVICE void cover_signs() const {
    reader_.checksum.add(offset_, simt::words<1>{signs_});
  }

 private:
  WARPPACK_DEVICE u32 plane_at(u32 plane) const {
    return plane < width_ ? reader_.template fetch<1>(std::size_t{offset_} + 4 * plane).at[0] : 0;
  }

  Reader& reader_;
  u32 offset_;
  u32 width_;
  u32 signs_;
};

template <class Word, class Reader>
WARPPACK_DEVICE void unpack_group(plane_source<Reader> planes, Word (&group)[group_elements]) {
  u32 bit = planes.highest_bit();
  const simt::words<8> highest = planes.bytes_from(bit);
  planes.cover_signs();
  WARPPACK_UNROLL
  for (u32 i = 0; i < group_elements; ++i)
    group[i] = static_cast<Word>(simt::signed_byte(highest.at[i % 8], i / 8));
  WARPPACK_NO_UNROLL
  while (bit != 0) {
    const simt::words<8> lower = planes.bytes_from(bit -= 8);
    WARPPACK_UNROLL
    for (u32 i = 0; i < group_elements; ++i) {
      const u32 low =
          simt::permute_bytes(static_cast<u32>(group[i]), lower.at[i % 8], 0x2104 + i / 8);
      group[i] = static_cast<Word>(u64{group[i]} >> 24 << 32 | low);
    }
  }
}

template <class Word>
struct group_sums {
  Word once;
  Word twice;  ///< Of the running sums, in which residual i counts 32 - i times.
};

/// Sums the residuals a byte of each at a time, which spares it unpacking them.
template <class Word, class Reader>
WARPPACK_DEVICE group_sums<Word> sum_group(plane_source<Reader> planes) {
  const auto sums_of = [](const simt::words<8>& bytes, auto add) {
    u32 once = 0;
    u32 twice = 0;
    WARPPACK_UNROLL
    for (u32 k = 0; k < 8; ++k) {
      once = add(once, bytes.at[k], 0x01010101);
      twice = add(twice, bytes.at[k], 0x08101820 - k * 0x01010101);
    }
    return group_sums<Word>{static_cast<Word>(static_cast<i32>(once)),
                            static_cast<Word>(static_cast<i32>(twice))};
  };
  u32 bit = planes.highest_bit();
  group_sums<Word> sums =
      sums_of(planes.bytes_from(bit), [](u32 sum, u32 signed_bytes, u32 weights) {
        return add_dot_product(sum, weights, signed_bytes);
      });
  WARPPACK_NO_UNROLL
  while (bit != 0) {
    const auto lower = sums_of(planes.bytes_from(bit -= 8), [](u32 sum, u32 bytes, u32 weights) {
      return add_dot_product(sum, bytes, weights);
    });
    sums = {256 * sums.once + lower.once, 256 * sums.twice + lower.twice};
  }
  return sums;
}

}  // namespace warppack::codecs::planes
