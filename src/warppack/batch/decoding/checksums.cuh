// The checksums of zlib, gzip and Zstd. A block of threads computes each.
#pragma once

#include "warppack/batch/decoding/byte_string.cuh"
#include "warppack/codecs/matching/device_layout.hpp"
#include "warppack/simt/collectives.cuh"

namespace warppack::batch {

struct checksum_scratch {
  u64 sums[2][codecs::matching::most_warps];
  u32 shares[codecs::matching::most_warps];
  u32 stride;
  u32 times_stride[4][256];
};

/// A byte counts once in the low sum, and in the high one once for each byte from it to the end.
WARPPACK_DEVICE u32 adler_checksum(simt::block block, byte_string bytes,
                                   checksum_scratch& scratch) {
  constexpr u32 modulus = 65521;
  u32 plain = 0;
  u64 weighted = 0;
  WARPPACK_UNROLL_BY(4)
  for (u32 at = 4 * block.thread(); at < bytes.size; at += 4 * block.size()) {
    const u32 word = bytes.word(at);
    const u32 sum = add_dot_product(0, word, 0x01010101);
    plain += sum;
    weighted += u64{bytes.size - at} * sum - add_dot_product(0, word, 0x03020100);
  }
  const u64 low = 1 + simt::wide_sum(block, scratch.sums[0], plain);
  const u64 high = bytes.size + simt::wide_sum(block, scratch.sums[1], weighted);
  return static_cast<u32>(high % modulus << 16 | low % modulus);
}

/// Polynomials over GF(2) modulo CRC-32's, with the constant term in the highest bit.
namespace crc {

inline constexpr u32 one = 1U << 31;
inline constexpr u32 x_to_the_32 = 0xedb88320;

WARPPACK_DEVICE u32 times_x(u32 value) { return value >> 1 ^ ((value & 1) != 0 ? x_to_the_32 : 0); }

WARPPACK_DEVICE u32 multiply(u32 a, u32 b) {
  u32 product = 0;
  WARPPACK_NO_UNROLL
  for (; a != 0; a <<= 1, b = times_x(b)) product ^= (a & one) != 0 ? b : 0;
  return product;
}

/// What a word is multiplied by if it is the first of the last `words`.
WARPPACK_DEVICE u32 weight(u32 words) {
  u32 product = one;
  WARPPACK_NO_UNROLL
  for (u32 square = x_to_the_32; words != 0; words /= 2, square = multiply(square, square)) {
    if (words % 2 != 0) product = multiply(product, square);
  }
  return product;
}

}  // namespace crc

/// The bytes are taken as rows of a word for each thread, with zeros before them to fill the first.
/// Each thread evaluates its column by Horner's rule.
WARPPACK_DEVICE u32 crc_checksum(simt::block block, byte_string bytes, checksum_scratch& scratch) {
  const u32 own_weight = crc::weight(block.size() - block.thread());
  if (block.thread() == 0) scratch.stride = own_weight;
  block.sync();
  WARPPACK_NO_UNROLL
  for (u32 i = block.thread(); i < 4 * 256; i += block.size()) {
    scratch.times_stride[i / 256][i % 256] = crc::multiply(i % 256 << i / 256 * 8, scratch.stride);
  }
  block.sync();

  const u32 row_bytes = 4 * block.size();
  const u32 rows = ceil_div(bytes.size, row_bytes);
  u32 at = bytes.size - rows * row_bytes + 4 * block.thread();
  u32 column = 0;
  WARPPACK_UNROLL_BY(4)
  for (u32 row = 0; row < rows; ++row, at += row_bytes) {
    u32 next = bytes.word(at);
    // The register starts as all ones, which is the same as inverting the first four bytes.
    if (at + 3 < 7) next ^= at < 4 ? ~0U >> 8 * at : ~0U << 8 * (0 - at);
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) next ^= scratch.times_stride[i][column >> 8 * i & 0xff];
    column = next;
  }

  const simt::warp warp = block.own_warp();
  u32 share = crc::multiply(column, own_weight);
  WARPPACK_UNROLL
  for (u32 distance = 1; distance < simt::warp_size; distance *= 2) {
    share ^= warp.shuffle(share, warp.lane() ^ distance);
  }
  if (warp.lane() == 0) scratch.shares[block.thread() / simt::warp_size] = share;
  block.sync();
  u32 remainder = bytes.size < 4 ? ~0U >> 8 * bytes.size : 0;
  for (u32 i = 0; i < simt::warp_count(block); ++i) remainder ^= scratch.shares[i];
  return ~remainder;
}

namespace xxh {

inline constexpr u64 prime_1 = 0x9e3779b185ebca87;
inline constexpr u64 prime_2 = 0xc2b2ae3d27d4eb4f;
inline constexpr u64 prime_3 = 0x165667b19e3779f9;
inline constexpr u64 prime_4 = 0x85ebca77c2b2ae63;
inline constexpr u64 prime_5 = 0x27d4eb2f165667c5;
inline constexpr u32 stripe_bytes = 32;
inline constexpr u32 tile_terms = 768;

using tile_pair = u64[2][tile_terms];

WARPPACK_DEVICE u64 rotate(u64 value, u32 bits) { return value << bits | value >> (64 - bits); }
WARPPACK_DEVICE u64 stir(u64 value) { return rotate(value, 31) * prime_1; }
WARPPACK_DEVICE u64 load(byte_string bytes, u32 at) {
  return u64{bytes.word(at + 4)} << 32 | bytes.word(at);
}

/// Each of the four accumulators is one long chain, which every fourth lane of the first warp runs.
/// The other warps fetch and multiply its input, a tile ahead.
WARPPACK_DEVICE u64 hash_stripes(simt::block block, byte_string bytes, tile_pair& tiles) {
  const simt::warp warp = block.own_warp();
  const u32 own = warp.lane() % 4;
  const u32 terms = bytes.size / stripe_bytes * 4;
  const bool runs_chain = simt::warp_index(block) == 0;
  u64 state = own == 0 ? prime_1 + prime_2 : own == 1 ? prime_2 : own == 2 ? 0 : 0 - prime_1;
  WARPPACK_NO_UNROLL
  for (u32 tile = 0, first = 0; first < terms + tile_terms; ++tile, first += tile_terms) {
    if (!runs_chain) {
      WARPPACK_UNROLL_BY(2)
      for (u32 i = block.thread() - simt::warp_size; i < tile_terms && first + i < terms;
           i += block.size() - simt::warp_size) {
        tiles[tile % 2][i] = load(bytes, 8 * (first + i)) * prime_2;
      }
    } else if (tile != 0) {
      const u64* const ready = tiles[1 - tile % 2] + own;
      const u32 count = lesser(terms - (first - tile_terms), tile_terms) / 4;
      WARPPACK_UNROLL_BY(16)
      for (u32 i = 0; i < count; ++i) state = stir(state + ready[4 * i]);
    }
    block.sync();
  }

  const u64 states[4] = {warp.shuffle(state, 0), warp.shuffle(state, 1), warp.shuffle(state, 2),
                         warp.shuffle(state, 3)};
  u64 hash =
      rotate(states[0], 1) + rotate(states[1], 7) + rotate(states[2], 12) + rotate(states[3], 18);
  WARPPACK_UNROLL
  for (const u64 one : states) hash = (hash ^ stir(one * prime_2)) * prime_1 + prime_4;
  return hash;
}

}  // namespace xxh

/// XXH64 with a seed of 0, for the first warp alone. The block has several, and `tiles` is shared.
WARPPACK_DEVICE u64 xxh_checksum(simt::block block, byte_string bytes, xxh::tile_pair& tiles) {
  using namespace xxh;
  u64 hash = (bytes.size < stripe_bytes ? prime_5 : hash_stripes(block, bytes, tiles)) + bytes.size;
  u32 at = bytes.size / stripe_bytes * stripe_bytes;
  WARPPACK_NO_UNROLL
  for (; at + 8 <= bytes.size; at += 8) {
    hash = rotate(hash ^ stir(load(bytes, at) * prime_2), 27) * prime_1 + prime_4;
  }
  if (at + 4 <= bytes.size) {
    hash = rotate(hash ^ bytes.word(at) * prime_1, 23) * prime_2 + prime_3;
    at += 4;
  }
  WARPPACK_NO_UNROLL
  for (; at < bytes.size; ++at) hash = rotate(hash ^ bytes.byte(at) * prime_5, 11) * prime_1;
  hash = (hash ^ hash >> 33) * prime_2;
  hash = (hash ^ hash >> 29) * prime_3;
  return hash ^ hash >> 32;
}

}  // namespace warppack::batch
