#pragma once

#include "warppack/engine/tile.hpp"

namespace warppack::engine {

/// The index entry of a tile whose bytes stay the same. A checksum is a sum, so it moves with its
/// tile, and is as wrong as it was.
inline void write_moved_entry(const frame_plan& frame, const index_entry& old, u64 tile,
                              format::tile_place moved, std::byte* entry) {
  const u64 checksum = old.checksum - old.place.checksum_seed(tile, frame.tile_checksum) +
                       moved.checksum_seed(tile, frame.tile_checksum);
  store_le(entry, moved.index_word());
  store_le(entry + 8, frame.checksums ? checksum : 0);
}

}  // namespace warppack::engine
