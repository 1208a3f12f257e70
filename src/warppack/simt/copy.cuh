// Reading and copying bytes at any alignment, with aligned accesses.
#pragma once

#include "warppack/simt/words.cuh"

namespace warppack::simt {

WARPPACK_DEVICE u32 misalignment(const void* address, u32 alignment) {
  return static_cast<u32>(reinterpret_cast<std::uintptr_t>(address)) & (alignment - 1);
}

/// Reads the aligned words around them, so up to 3 bytes before and 4 after must be readable.
template <u32 Count>
WARPPACK_DEVICE words<Count> load_straddling(const std::byte* from) {
  const u32 skipped = misalignment(from, 4);
  const auto* aligned = reinterpret_cast<const u32*>(from - skipped);
  u32 around[Count + 1];
  WARPPACK_UNROLL
  for (u32 i = 0; i <= Count; ++i) around[i] = aligned[i];
  words<Count> value;
  WARPPACK_UNROLL
  for (u32 i = 0; i < Count; ++i) value.at[i] = funnel_shift(around[i], around[i + 1], 8 * skipped);
  return value;
}

/// `threads` threads, of which the caller is number `rank`, copy between ranges that do not
/// overlap. Nothing outside them is touched.
WARPPACK_DEVICE void copy_bytes(u32 rank, u32 threads, std::byte* to, const std::byte* from,
                                u32 size) {
  // The body leaves at least four bytes at each end, for the straddling loads.
  const u32 head = lesser(size, 4 + (16 - misalignment(to + lesser(size, 4U), 16)) % 16);
  const u32 body = size - head < 4 ? 0 : (size - head - 4) / 16 * 16;
  for (u32 at = rank; at < size - body; at += threads) {
    const u32 edge = at < head ? at : at + body;
    to[edge] = from[edge];
  }
  const u32 stride = 16 * threads;
  WARPPACK_NO_UNROLL
  for (u32 at = head + 16 * rank; at < head + body; at += 2 * stride) {
    const bool has_second = at + stride < head + body;
    const auto first = load_straddling<4>(from + at);
    const auto second = has_second ? load_straddling<4>(from + at + stride) : words<4>{};
    store(to + at, first);
    if (has_second) store(to + at + stride, second);
  }
}

/// Starts copying the 16 bytes at `input + at`, an aligned address, to shared memory. Those outside
/// the input become zeros. `at` wraps around if it is negative.
WARPPACK_DEVICE void copy_16_clipped(std::byte* shared, const std::byte* input, u32 size, u32 at) {
  if (at < size && size - at >= 16) return copy_16_from_anywhere(shared, input + at);
  store(shared, words<4>{});
  if (at >= size && at + 15 >= 15) return;
  WARPPACK_NO_UNROLL
  for (u32 i = 0; i < 16; ++i) {
    if (at + i < size) shared[i] = input[at + i];
  }
}

}  // namespace warppack::simt
