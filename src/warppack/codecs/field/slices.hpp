// Prediction along a slow axis on a CPU, in loops that compilers vectorise.
#pragma once

#include "warppack/core/integer.hpp"

namespace warppack::codecs::field {

/// Calls `visit(slice, the slice before it)` for the slices of `width` elements from `first` on, in
/// each stack of `length` slices.
template <bool Backwards, class Word, class Visit>
void for_each_slice(Word* words, u32 count, std::size_t width, u32 length, u32 first, Visit visit) {
  for (Word* stack = words; stack != words + count; stack += width * length) {
    // Such slices are pixels, and each would wait for the one before to pass through memory.
    if (!Backwards && width <= 4 && first < length) {
      for (std::size_t k = 0; k < width; ++k) {
        Word last = stack[width * (first - 1) + k];
#pragma GCC unroll 4
        for (std::size_t at = width * first + k; at < width * length; at += width)
          stack[at] = last = static_cast<Word>(visit(stack[at], last));
      }
      continue;
    }
    for (u32 i = first; i < length; ++i) {
      Word* __restrict const slice = stack + width * (Backwards ? length - 1 - (i - first) : i);
      const Word* __restrict const before = slice - width;
      for (std::size_t k = 0; k < width; ++k) {
        slice[k] = static_cast<Word>(visit(slice[k], before[k]));
      }
    }
  }
}

}  // namespace warppack::codecs::field
