// One thread packs or unpacks a group in its registers, eight planes at a time.
#pragma once

#include "warppack/codecs/field/share.cuh"
#include "warppack/codecs/planes/codec.hpp"

namespace warppack::codecs::planes {

/// Folds the group's signs, and returns its width.
template <class Word>
WARPPACK_DEVICE u32 fold_group(Word (&group)[group_elements]) {
  Word all = 0;
  WARPPACK_UNROLL
  for (Word& word : group) all |= word = field::fold_sign(word);
  return bit_length(all);
}

template <class Word>
WARPPACK_DEVICE void pack_group(const Word (&folded)[group_elements], u32 width, u32* planes) {
  WARPPACK_UNROLL
  for (u32 half = 0; half < 8 * sizeof(Word); half += 32) {
    WARPPACK_NO_UNROLL
    for (u32 plane = half; plane < lesser(width, half + 32); plane += 8) {
      const u32 selector = 0x40 + 0x11 * (plane % 32 / 8);
      const auto pair = [&](u32 i) {
        return simt::permute_bytes(static_cast<u32>(folded[i] >> half),
                                   static_cast<u32>(folded[i + 8] >> half), selector);
      };
      u32 words[8];
      WARPPACK_UNROLL
      for (u32 k = 0; k < 8; ++k) words[k] = simt::permute_bytes(pair(k), pair(k + 16), 0x5410);
      transpose(words);
      WARPPACK_UNROLL
      for (u32 k = 0; k < 8; ++k) {
        if (plane + k < width) planes[plane + k] = words[k];
      }
    }
  }
}

/// Reads the `width` planes at `offset` through `reader`, and gives the residuals.
template <class Word, class Reader>
WARPPACK_DEVICE void unpack_group(Reader& reader, u32 offset, u32 width,
                                  Word (&group)[group_elements]) {
  WARPPACK_UNROLL
  for (Word& word : group) word = 0;
  WARPPACK_NO_UNROLL
  for (u32 plane = align_up<8>(width); plane != 0;) {
    plane -= 8;
    const std::size_t at = offset + 4 * plane;
    u32 words[8];
    WARPPACK_UNROLL
    for (u32 k = 0; k < 8; ++k) {
      words[k] = plane + k < width ? reader.template fetch<1>(at + 4 * k).at[0] : 0;
    }
    simt::words<8> covered;
    WARPPACK_UNROLL
    for (u32 k = 0; k < 8; ++k) covered.at[k] = words[k];
    reader.checksum.add(static_cast<u32>(at), covered);
    transpose(words);
    WARPPACK_UNROLL
    for (u32 i = 0; i < group_elements; ++i) {
      const u32 low = simt::permute_bytes(static_cast<u32>(group[i]), words[i % 8], 0x2104 + i / 8);
      group[i] = static_cast<Word>(u64{group[i]} >> 24 << 32 | low);
    }
  }
  WARPPACK_UNROLL
  for (Word& word : group) word = field::unfold_sign(word);
}

}  // namespace warppack::codecs::planes
