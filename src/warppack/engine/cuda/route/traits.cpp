#include "warppack/engine/cuda/route/traits.hpp"

#include <algorithm>

namespace warppack::engine::cuda {

bool has_short_offsets(const format::tiling& tiling) {
  if (tiling.tile_count == 0) return false;
  u32 long_axes = 0;
  u64 last = 0;  // The offset of the last element of a whole tile.
  for (u32 axis = 0; axis < tiling.rank; ++axis) {
    const u64 extent = lesser<u64>(tiling.tile[axis], tiling.extents[axis]);
    long_axes += extent > 1 ? 1 : 0;
    last = last * tiling.extents[axis] + extent - 1;
  }
  return long_axes <= 3 && last < u64{1} << 32;
}

/// Each axis that tiles cut, other than the slowest, ends a joined axis.
bool is_pitched(const format::tiling& tiling, u64 element_bytes) {
  u32 cuts = 0;
  u64 stride = element_bytes;
  for (u32 axis = tiling.rank; axis-- > 1; stride *= tiling.extents[axis]) {
    if (tiling.tile[axis] == tiling.extents[axis]) continue;
    const u64 pitch = stride * tiling.extents[axis];
    const bool whole_rows = cuts > 0 || (pitch | stride * tiling.tile[axis]) % 32 == 0;
    if (++cuts > 2 || !whole_rows) return false;
  }
  return cuts > 0 && stride < u64{1} << 32;
}

route_key::route_key(const frame_plan& frame)
    : operations(frame.operations, frame.operation_count) {
  const format::tiling& tiling = frame.tiling;
  // Only large tiles have blocks whose size depends on their number.
  const bool is_large = tiling.tile_elements > codecs::max_warps * warp_elements;
  traits = is_large ? tiling.tile_count : lesser<u64>(tiling.tile_count, 2);
  for (const bool trait :
       {frame.nullable, frame.wanted_bound.is(bound_kind::pointwise), tiling.linear,
        has_short_offsets(tiling), is_pitched(tiling, size_of(frame.type))}) {
    traits = 2 * traits + (trait ? 1 : 0);
  }
}

bool route_key::operator==(const route_key& other) const {
  return traits == other.traits && std::ranges::equal(operations, other.operations,
                                                      [](const operation& a, const operation& b) {
                                                        return a.stage == b.stage &&
                                                               a.table_at == b.table_at;
                                                      });
}

std::size_t route_key::hash::operator()(const route_key& key) const {
  const u64 tile_bytes = key.operations.front().stage.input.capacity;
  return (tile_bytes * max_operations + key.operations.size()) * 256 + key.traits;
}

}  // namespace warppack::engine::cuda
