// A tile's elements in the user's array, as a view of bytes.
#pragma once

#include "warppack/format/tiling.hpp"
#include "warppack/simt/collectives.cuh"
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
  WARPPACK_DEVICE simt::words<Count> load(std::size_t position) const {
    const auto offset = static_cast<u32>(position);
    const byte_run run = run_at(offset);
    if (run.count < 4 * Count) return simt::gather<Count>(*this, offset);
    return simt::load<Count, simt::alignment::unknown>(run.first);
  }

  template <u32 Count>
  WARPPACK_DEVICE simt::words<Count> load_last(std::size_t position) const {
    return load<Count>(position);
  }

  template <u32 Count>
  WARPPACK_DEVICE void store(std::size_t position, const simt::words<Count>& value) const {
    const auto offset = static_cast<u32>(position);
    const byte_run run = run_at(offset);
    if (run.count < 4 * Count) {
      simt::scatter(*this, offset, value);
    } else {
      simt::store<simt::alignment::unknown>(run.first, value);
    }
  }
};

/// A box of at most three joined axes, whose rows start and end at multiples of 32 bytes.
struct pitched_view {
  std::byte* origin;
  u32 size;
  divider by_row;
  divider by_slab;
  u32 row_gap = 0;   ///< From the end of a row to the start of the next.
  u32 slab_gap = 0;  ///< What a new slab skips beyond that.

  WARPPACK_DEVICE pitched_view(const std::byte* values, const format::tile_box& box,
                               u32 element_bytes)
      : origin(const_cast<std::byte*>(values) + box.origin * element_bytes),
        size(box.elements * element_bytes),
        by_row(box.joined[0].by_extent),
        by_slab(box.joined[box.joined_rank > 1 ? 1 : 0].by_extent) {
    by_row.shift += simt::popcount(element_bytes - 1);
    const auto gap_before = [&](u32 axis) {
      return static_cast<u32>(box.gap_before(axis)) * element_bytes;
    };
    if (box.joined_rank > 1) row_gap = gap_before(1);
    if (box.joined_rank > 2) slab_gap = gap_before(2);
  }

  WARPPACK_DEVICE std::byte* address(std::size_t offset) const {
    const u32 row = by_row.divide(static_cast<u32>(offset));
    return origin + offset + u64{row} * row_gap + u64{by_slab.divide(row)} * slab_gap;
  }

  template <u32 Count>
  WARPPACK_DEVICE simt::words<Count> load(std::size_t offset) const {
    return simt::load<Count>(address(offset));
  }

  template <u32 Count>
  WARPPACK_DEVICE simt::words<Count> load_last(std::size_t offset) const {
    return simt::load_last<Count>(address(offset));
  }

  template <u32 Count>
  WARPPACK_DEVICE void store(std::size_t offset, const simt::words<Count>& value) const {
    simt::store(address(offset), value);
  }
};

/// A flat view that is known to be of global memory.
struct run_view : simt::flat_view {
  /// Its addresses cost so little that a loop which only fills it is worth unrolling.
  static constexpr bool is_whole_run = true;

  template <u32 Count>
  WARPPACK_DEVICE simt::words<Count> load_last(std::size_t offset) const {
    return simt::load_last<Count>(data + offset);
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

/// Tiles are such pitched boxes, and the frame starts at a multiple of 16.
struct pitched_access {
  static constexpr bool needs_box = true;
  static constexpr auto frame_alignment = simt::alignment::natural;

  WARPPACK_DEVICE static pitched_view view(const format::tiling&, u64, const format::tile_box& box,
                                           const std::byte* values, u32 element_bytes) {
    return {values, box, element_bytes};
  }
};

/// Tiles are runs of the array, and they and the frame start at multiples of 16.
struct linear_access {
  static constexpr bool needs_box = false;
  static constexpr auto frame_alignment = simt::alignment::natural;

  WARPPACK_DEVICE static run_view view(const format::tiling& tiling, u64 tile,
                                       const format::tile_box&, const std::byte* values,
                                       u32 element_bytes) {
    const format::element_run run = tiling.linear_run(tile);
    // As a sum of two parts, the loops would add it up anew for every access.
    std::byte* const first =
        simt::shuffle_pointer({}, const_cast<std::byte*>(values) + run.first * element_bytes, 0);
    simt::assume_global(first);
    return {{first, run.count * element_bytes}};
  }
};

template <class View, class Group>
WARPPACK_DEVICE_COLD void clear(Group block, View view) {
  for (u32 offset = 4 * block.thread(); offset < view.size; offset += 4 * block.size()) {
    simt::scatter(view, offset, simt::words<1>{});
  }
}

}  // namespace warppack::engine::cuda
