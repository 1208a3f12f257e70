// Bytes in global memory that may be read anywhere: there are zeros before and after them.
#pragma once

#include "warppack/simt/copy.cuh"

namespace warppack::batch {

/// Bits that have been copied to shared memory, numbered from the lowest of the first word.
struct staged_bits {
  const u32* words;

  /// The 32 from `place` up.
  WARPPACK_DEVICE u32 from(u32 place) const {
    return simt::funnel_shift(words[place / 32], words[place / 32 + 1], place % 32);
  }
};

/// `count` is below 32.
WARPPACK_DEVICE u32 low_bits(u32 value, u32 count) { return value & ~(~0U << count); }

/// Places wrap around where they are negative.
struct byte_string {
  const std::byte* data;
  u32 size;

  WARPPACK_DEVICE u32 byte(u32 at) const { return at < size ? static_cast<u32>(data[at]) : 0; }

  /// Four bytes, little-endian.
  WARPPACK_DEVICE u32 word(u32 at) const {
    if (size >= 12 && at - 4 <= size - 12) return simt::load_straddling<1>(data + at).at[0];
    return byte(at) | byte(at + 1) << 8 | byte(at + 2) << 16 | byte(at + 3) << 24;
  }

  WARPPACK_DEVICE byte_string part(u32 begin, u32 end) const { return {data + begin, end - begin}; }

  /// The nearest place up to `at` whose address is a multiple of 16.
  WARPPACK_DEVICE u32 aligned_place(u32 at) const {
    return at - (simt::misalignment(data, 16) + at) % 16;
  }

  /// `threads` threads, of which the caller is number `rank`, copy at least `count` bytes from an
  /// aligned place to shared memory. A barrier must follow.
  WARPPACK_DEVICE void stage(u32 rank, u32 threads, std::byte* shared, u32 origin,
                             u32 count) const {
    WARPPACK_NO_UNROLL
    for (u32 offset = 16 * rank; offset < count; offset += 16 * threads) {
      simt::copy_16_clipped(shared + offset, data, size, origin + offset);
    }
    simt::wait_for_copies();
  }
};

}  // namespace warppack::batch
