// Where a box's elements lie in the array, in registers and with no loop.
#pragma once

#include "warppack/codecs/field/grid.hpp"
#include "warppack/codecs/step.hpp"
#include "warppack/simt/machine.cuh"

namespace warppack::codecs::field {

/// Offsets count from the box's first element. It has at most three axes of more than one element,
/// and spans under 2^32.
class box_offsets {
 public:
  /// Of elements that lie side by side.
  box_offsets() = default;

  WARPPACK_DEVICE explicit box_offsets(const format::tile_box& box) {
    // Only the first axis can have an extent of 1.
    const u32 first = box.joined[0].extent == 1 && box.joined_rank > 1 ? 1 : 0;
    stride_ = static_cast<u32>(box.strides[first]);
    WARPPACK_UNROLL
    for (u32 i = 0; i < 2; ++i) {
      if (first + i + 1 >= box.joined_rank) break;
      dividers_[i] = box.joined[first + i].by_extent;
      gaps_[i] = static_cast<u32>(box.gap_before(first + i + 1));
    }
  }

  WARPPACK_DEVICE u32 operator()(u32 i) const {
    const u32 rows = dividers_[0].divide(i);
    return i * stride_ + rows * gaps_[0] + dividers_[1].divide(rows) * gaps_[1];
  }

  WARPPACK_DEVICE strides strides_of(grid box) const {
    return {{(*this)(box.x * box.y), (*this)(box.x), stride_}};
  }

 private:
  u32 stride_ = 1;
  divider dividers_[2] = {};  ///< By the elements in a row, and by the rows in a slab.
  u32 gaps_[2] = {};
};

WARPPACK_DEVICE bool has_short_offsets(const format::tile_box& box) {
  return box.joined_rank <= 3 && box.run_at(box.elements - 1).first - box.origin < u64{1} << 32;
}

WARPPACK_DEVICE box_offsets offsets_of(const step& work) {
  return work.is_in_array ? box_offsets(*work.box) : box_offsets();
}

/// Whether all of the box's runs start at a multiple of four elements from its first, and are as
/// long.
WARPPACK_DEVICE bool has_whole_quads(const format::tile_box& box) {
  u64 all = box.joined[0].extent;
  WARPPACK_NO_UNROLL
  for (u32 axis = 1; axis < box.joined_rank; ++axis) all |= box.strides[axis];
  return all % 4 == 0;
}

}  // namespace warppack::codecs::field
