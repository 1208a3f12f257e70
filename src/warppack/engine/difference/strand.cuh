// What the kernels share. A block takes a tile, and each of its threads a strand.
#pragma once

#include "warppack/engine/difference/tile.hpp"
#include "warppack/simt/collectives.cuh"
#include "warppack/simt/words.cuh"

namespace warppack::engine::difference {

using piece = simt::words<4>;

inline constexpr u32 block_warps = strands / simt::warp_size;

WARPPACK_DEVICE u32 count_of(element_set set) {
  return simt::popcount(static_cast<u32>(set)) + simt::popcount(static_cast<u32>(set >> 32));
}

WARPPACK_DEVICE u32 piece_offset(simt::block block, u32 row) {
  return row * row_bytes + block.thread() * piece_bytes;
}

/// A tile's part of an array.
template <class Word, simt::alignment Known>
WARPPACK_DEVICE simt::basic_flat_view<Known> tile_in(const std::byte* array,
                                                     const frame_plan& frame, u64 tile) {
  const auto [first, count] = frame.tiling.linear_run(tile);
  return {const_cast<std::byte*>(array) + first * sizeof(Word), count * u32{sizeof(Word)}};
}

/// Fills `to` with the thread's pieces from `first_row` on. A whole tile's loads overlap.
template <class Word, u32 Rows, class View>
WARPPACK_DEVICE void load_pieces(simt::block block, const View& tile, u32 first_row,
                                 piece (&to)[Rows]) {
  if (tile.size == geometry<Word>::tile_bytes) {
    WARPPACK_UNROLL
    for (u32 i = 0; i < Rows; ++i)
      to[i] = tile.template load<4>(piece_offset(block, first_row + i));
    return;
  }
  WARPPACK_UNROLL
  for (u32 i = 0; i < Rows; ++i)
    to[i] = simt::load_clipped<4>(tile, piece_offset(block, first_row + i));
}

/// Two counts, whose sums stay below 2^32.
struct count_pair {
  u32 first;
  u32 second;
};

struct pair_prefix {
  count_pair before;
  count_pair total;
};

/// `simt::exclusive_sum` for two counts, with one barrier.
WARPPACK_DEVICE pair_prefix exclusive_sums(simt::block block, count_pair (&storage)[block_warps],
                                           count_pair own) {
  const simt::warp warp;
  const u32 index = block.thread() / simt::warp_size;
  u32 up_to[] = {own.first, own.second};
  simt::inclusive_sums(warp, up_to);
  if (warp.lane() == simt::warp_size - 1) storage[index] = {up_to[0], up_to[1]};
  block.sync();
  const count_pair of_warp = warp.lane() < block_warps ? storage[warp.lane()] : count_pair{};
  const count_pair earlier = warp.lane() < index ? of_warp : count_pair{};
  return {{up_to[0] - own.first + warp.sum(earlier.first),
           up_to[1] - own.second + warp.sum(earlier.second)},
          {warp.sum(of_warp.first), warp.sum(of_warp.second)}};
}

/// Thread i of the first four gets word i of the sum of all threads' hashes. It is a barrier.
WARPPACK_DEVICE u32 sum_hashes(simt::block block, format::base_hash (&storage)[block_warps],
                               const format::base_hash& own) {
  const simt::warp warp;
  format::base_hash of_warp{};
  WARPPACK_UNROLL
  for (u32 i = 0; i < 4; ++i) of_warp.words[i] = warp.sum(own.words[i]);
  if (warp.lane() == 0) storage[block.thread() / simt::warp_size] = of_warp;
  block.sync();
  u32 sum = 0;
  for (const format::base_hash& part : storage) sum += part.words[block.thread() % 4];
  return sum;
}

template <class T>
WARPPACK_DEVICE T& shared_as(simt::block block) {
  return *reinterpret_cast<T*>(block.shared_memory());
}

}  // namespace warppack::engine::difference
