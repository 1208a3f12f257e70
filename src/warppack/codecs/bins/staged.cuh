// An encoder's working memory, as its kernels see it.
#pragma once

#include "warppack/codecs/bins/codec.hpp"
#include "warppack/codecs/bins/device_layout.hpp"
#include "warppack/codecs/field/share.cuh"

namespace warppack::codecs::bins {

/// The parts of an encoder's staging.
template <class Word>
struct staged {
  std::byte* start;
  staging_layout layout;

  WARPPACK_DEVICE staged(const stage& self, std::byte* staging)
      : start(staging), layout(sizeof(Word), self.input.capacity / u32{sizeof(Word)}) {}

  WARPPACK_DEVICE head& chosen() const { return *reinterpret_cast<head*>(start); }
  WARPPACK_DEVICE u32* warp_words() const {
    return field::words_at<u32>(start + layout.warp_words);
  }
  WARPPACK_DEVICE u8* symbols() const { return field::words_at<u8>(start + layout.symbols); }
};

template <class Word>
WARPPACK_DEVICE bin<Word>* table_after(tally& counted) {
  return reinterpret_cast<bin<Word>*>(&counted + 1);
}

/// They are done with before the table takes their place.
WARPPACK_DEVICE u32* bin_counts_after(tally& counted) {
  return reinterpret_cast<u32*>(&counted + 1);
}

}  // namespace warppack::codecs::bins
