// A decoder's output that calls a functor where a buffer would store.
#pragma once

#include "warppack/core/dtype.hpp"
#include "warppack/simt/words.cuh"

namespace warppack::device {

/// What a functor gets unless it asks for another type: 8-bit and 16-bit floats come as their bits.
template <dtype Type>
WARPPACK_HOST_DEVICE constexpr auto zero_of() {
  if constexpr (Type == dtype::f64) {
    return double{};
  } else if constexpr (Type == dtype::f32) {
    return float{};
  } else if constexpr (size_of(Type) == 4) {
    return u32{};
  } else if constexpr (size_of(Type) == 2) {
    return u16{};
  } else {
    return u8{};
  }
}

/// A view, as in simt/words.cuh, of the `size` bytes from `start` on in the chunk.
template <class Value, class Visit>
struct visiting_view {
  static constexpr u32 value_bytes = sizeof(Value);

  Visit& visit;
  u32 start;
  u32 size;

  template <u32 Count>
  WARPPACK_DEVICE void store(std::size_t offset, const simt::words<Count>& words) const {
    hand_over(static_cast<u32>(offset), words, 4 * Count);
  }

  /// A value that the chunk ends in is filled up with zeros.
  template <u32 Count>
  WARPPACK_DEVICE void store_partly(u32 offset, simt::words<Count> words) const {
    const u32 bytes = size - offset;
    WARPPACK_UNROLL
    for (u32 i = 0; i < Count; ++i) {
      words.at[i] &= ~simt::shift_out(~0U, 8 * (greater(bytes, 4 * i) - 4 * i));
    }
    hand_over(offset, words, bytes);
  }

  template <u32 Count>
  WARPPACK_DEVICE void hand_over(u32 offset, const simt::words<Count>& words, u32 bytes) const {
    WARPPACK_UNROLL
    for (u32 at = 0; at < 4 * Count; at += value_bytes) {
      u32 bits[ceil_div(value_bytes, 4U)];
      WARPPACK_UNROLL
      for (u32 i = 0; 4 * i < value_bytes; ++i) bits[i] = words.at[at / 4 + i] >> 8 * (at % 4);
      Value value;
      memcpy(static_cast<void*>(&value), bits, value_bytes);
      if (at < bytes) visit((start + offset + at) / value_bytes, value);
    }
  }
};

template <class Value, class Visit>
struct visiting_output {
  Visit& visit;

  WARPPACK_DEVICE visiting_view<Value, Visit> part(u32 offset, u32 size) const {
    return {visit, offset, size};
  }
};

}  // namespace warppack::device
