// A tile's elements in the user's array, as a view of bytes.
#pragma once

#include "warppack/format/tiling.hpp"
#include "warppack/simt/words.cuh"

namespace warppack::engine::cuda {

/// Any box, at any alignment.
struct box_view {
  std::byte* array;
  const format::tile_box* box;
  u32 element_shift;
  u32 size;

  WARPPACK_DEVICE box_view(const std::byte* values, const format::tile_box& tile, u32 element_bytes)
      : array(const_cast<std::byte*>(values)),
        box(&tile),
        element_shift(simt::popcount(element_bytes - 1)),
        size(tile.elements * element_bytes) {}

  struct byte_run {
    std::byte* first;
    u32 count;
  };

  WARPPACK_DEVICE byte_run run_at(u32 offset) const {
    const u32 element = offset >> element_shift;
    const u32 inside = offset - (element << element_shift);
    const format::element_run run = box->run_at(element);
    return {array + (run.first << element_shift) + inside, (run.count << element_shift) - inside};
  }

  WARPPACK_DEVICE std::byte* address(u32 offset) const { return run_at(offset).first; }

  template <u32 Count>
  WARPPACK_DEVICE simt::words<Count> load(u32 offset) const {
    const byte_run run = run_at(offset);
    if (run.count < 4 * Count) return simt::gather<Count>(*this, offset);
    return simt::load<Count, simt::alignment::unknown>(run.first);
  }

  template <u32 Count>
  WARPPACK_DEVICE void store(u32 offset, const simt::words<Count>& value) const {
    const byte_run run = run_at(offset);
    if (run.count < 4 * Count) {
      simt::scatter(*this, offset, value);
    } else {
      simt::store<simt::alignment::unknown>(run.first, value);
    }
  }
};

/// Tiles are boxes, and nothing is known of any address.
struct general_access {
  static constexpr bool needs_box = true;
  static constexpr auto frame_alignment = simt::alignment::unknown;

  WARPPACK_DEVICE static box_view view(const format::tiling&, u64, const format::tile_box& box,
                                       const std::byte* values, u32 element_bytes) {
    return {values, box, element_bytes};
  }
};

/// Tiles are runs of the array, and they and the frame start at multiples of 16.
struct linear_access {
  static constexpr bool needs_box = false;
  static constexpr auto frame_alignment = simt::alignment::natural;

  WARPPACK_DEVICE static simt::flat_view view(const format::tiling& tiling, u64 tile,
                                              const format::tile_box&, const std::byte* values,
                                              u32 element_bytes) {
    const format::element_run run = tiling.linear_run(tile);
    return {const_cast<std::byte*>(values) + run.first * element_bytes, run.count * element_bytes};
  }
};

template <class View>
WARPPACK_DEVICE_COLD void clear(simt::block block, View view) {
  for (u32 offset = 4 * block.thread(); offset < view.size; offset += 4 * block.size()) {
    simt::scatter_word(view, offset, 0);
  }
}

}  // namespace warppack::engine::cuda
