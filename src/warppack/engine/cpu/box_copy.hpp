// Moving a tile between its box in the array and consecutive bytes.
#pragma once

#include <algorithm>

#include "warppack/format/tiling.hpp"

namespace warppack::engine::cpu {

/// Calls `visit(offset in the array, offset in the tile, bytes)` for each run of the box.
template <class Visit>
void for_each_run(const format::tile_box& box, std::size_t element_bytes, const Visit& visit) {
  for (u32 element = 0; element < box.elements;) {
    const format::element_run run = box.run_at(element);
    visit(run.first * element_bytes, element * element_bytes, run.count * element_bytes);
    element += run.count;
  }
}

inline void gather(const format::tile_box& box, u32 element_bytes, const std::byte* array,
                   std::byte* tile) {
  for_each_run(box, element_bytes, [&](u64 in_array, u64 in_tile, u64 bytes) {
    std::copy_n(array + in_array, bytes, tile + in_tile);
  });
}

inline void scatter(const format::tile_box& box, u32 element_bytes, const std::byte* tile,
                    std::byte* array) {
  for_each_run(box, element_bytes, [&](u64 in_array, u64 in_tile, u64 bytes) {
    std::copy_n(tile + in_tile, bytes, array + in_array);
  });
}

inline void clear(const format::tile_box& box, u32 element_bytes, std::byte* array) {
  for_each_run(box, element_bytes, [&](u64 in_array, u64, u64 bytes) {
    std::fill_n(array + in_array, bytes, std::byte{});
  });
}

}  // namespace warppack::engine::cpu
