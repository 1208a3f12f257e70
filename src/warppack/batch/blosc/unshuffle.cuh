// Undoes Blosc's two filters on one of its blocks. Bytes after the last whole element stay in
// place.
#pragma once

#include "warppack/codecs/bitshuffle/codec.hpp"
#include "warppack/simt/copy.cuh"

namespace warppack::batch::blosc {

/// `from` has every element's first byte, then every element's second, and so on. `width` is at
/// least 2.
WARPPACK_DEVICE void unshuffle_bytes(simt::block block, std::byte* to, const std::byte* from,
                                     u32 size, u32 width) {
  const divider by_width = divider::by(width);
  const u32 elements = by_width.divide(size);
  const u32 head = lesser(size, (4 - simt::misalignment(to, 4)) % 4);
  const u32 body = (greater(elements * width, head) - head) / 4 * 4;
  const auto source_of = [&](u32 at) {
    const u32 element = by_width.divide(at);
    return (at - element * width) * elements + element;
  };
  for (u32 i = block.thread(); i < size - body; i += block.size()) {
    const u32 at = i < head ? i : i + body;
    to[at] = from[at < elements * width ? source_of(at) : at];
  }
  WARPPACK_UNROLL_BY(4)
  for (u32 at = head + 4 * block.thread(); at < head + body; at += 4 * block.size()) {
    u32 word = 0;
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) word |= static_cast<u32>(from[source_of(at + i)]) << 8 * i;
    *reinterpret_cast<u32*>(to + at) = word;
  }
}

/// `from` has a plane for each bit of an element, and the elements number a multiple of 8. A thread
/// makes one byte of eight elements at a time.
WARPPACK_DEVICE void unshuffle_bits(simt::block block, std::byte* to, const std::byte* from,
                                    u32 size, u32 width) {
  const u32 plane_bytes = size / width / 8;
  WARPPACK_UNROLL_BY(2)
  for (u32 item = block.thread(); item < plane_bytes * width; item += block.size()) {
    const u32 eight = item / width;
    const u32 byte = item % width;
    u64 square = 0;
    WARPPACK_UNROLL
    for (u32 bit = 0; bit < 8; ++bit) {
      square |= static_cast<u64>(from[(8 * byte + bit) * plane_bytes + eight]) << 8 * bit;
    }
    square = codecs::bitshuffle::transpose(square);
    WARPPACK_UNROLL
    for (u32 i = 0; i < 8; ++i) {
      to[(8 * eight + i) * width + byte] = static_cast<std::byte>(square >> 8 * i);
    }
  }
  for (u32 at = 8 * plane_bytes * width + block.thread(); at < size; at += block.size()) {
    to[at] = from[at];
  }
}

}  // namespace warppack::batch::blosc
