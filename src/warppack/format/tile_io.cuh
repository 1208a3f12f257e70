// A thread's access to a stored tile. Each thread sums the checksum terms of the words that it
// moves, so the checksum costs no pass of its own. Offsets count from the tile's first byte.
#pragma once

#include "warppack/format/layout.hpp"
#include "warppack/simt/words.cuh"

namespace warppack::format {

struct partial_checksum {
  bool enabled;
  checksum_kind kind;
  u64 sum = 0;

  template <u32 Count>
  WARPPACK_DEVICE void add(u32 offset, const simt::words<Count>& value) {
    if (Count > 1 && !enabled) return;  // For one word the test would cost more than it saves.
    const u32 position = first_tile_position + offset / 4;
    WARPPACK_UNROLL
    for (u32 i = 0; i < Count; ++i) sum += checksum_term(position + i, value.at[i], kind);
  }
};

/// Between them, a block's threads must add every word of the tile to `checksum` exactly once.
template <simt::alignment Known>
struct tile_reader {
  const std::byte* tile;
  partial_checksum checksum;

  /// Loads without adding to the checksum, which would wait for the load.
  template <u32 Count>
  WARPPACK_DEVICE simt::words<Count> fetch(std::size_t offset) const {
    return simt::load<Count, Known>(tile + offset);
  }

  template <u32 Count>
  WARPPACK_DEVICE simt::words<Count> read(u32 offset) {
    const auto value = fetch<Count>(offset);
    checksum.add(offset, value);
    return value;
  }

  /// Has the block add the words from `begin` to `end`, which nothing else reads as words.
  template <class Group>
  WARPPACK_DEVICE void cover(Group block, u32 begin, u32 end) {
    if (!checksum.enabled) return;
    for (u32 offset = begin + 4 * block.thread(); offset < end; offset += 4 * block.size()) {
      read<1>(offset);
    }
  }
};

template <simt::alignment Known>
struct tile_writer {
  std::byte* tile;
  partial_checksum checksum;

  template <u32 Count>
  WARPPACK_DEVICE void write(u32 offset, const simt::words<Count>& value) {
    if constexpr (Known == simt::alignment::natural) {
      simt::store_streaming<Count>(tile + offset, value.at);
    } else {
      simt::store<Known>(tile + offset, value);
    }
    checksum.add(offset, value);
  }

  /// Has the block write `from` at `offset`, padded with zeros.
  template <class View>
  WARPPACK_DEVICE void copy(simt::block block, u32 offset, const View& from) {
    simt::for_each_words<4, 2>(
        block, from, [&](u32 at, const simt::words<4>& value) { write(offset + at, value); });
  }
};

}  // namespace warppack::format
