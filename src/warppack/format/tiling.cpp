#include "warppack/format/tiling.hpp"

#include <algorithm>

#include "warppack/core/error.hpp"
#include "warppack/format/layout.hpp"

namespace warppack::format {
namespace {

/// Linear means: whole along the fast axes, then one partial axis, then flat along the slow ones.
/// If there are slow ones, the partial axis must divide evenly, or tiles would differ in size.
bool is_linear(const shape& extents, const shape& tile) {
  std::size_t axis = extents.size();
  while (axis > 0 && tile[axis - 1] == extents[axis - 1]) --axis;
  if (axis == 0) return true;
  const bool even = extents[axis - 1] % tile[axis - 1] == 0;
  for (std::size_t slow = 0; slow + 1 < axis; ++slow) {
    if (tile[slow] != 1 || (extents[slow] != 1 && !even)) return false;
  }
  return true;
}

}  // namespace

tiling make_tiling(dtype type, const shape& extents, const shape& tile) {
  const auto elements = element_count(extents);
  if (!elements) {
    throw error(error_kind::usage, "the shape ", to_string(extents), " has more than ", max_rank,
                " axes or 2^48 elements");
  }
  if (tile.size() != extents.size()) {
    throw error(error_kind::usage, "the tile ", to_string(tile), " and the shape ",
                to_string(extents), " differ in their number of axes");
  }
  const u64 tile_elements = element_count(tile).value_or(max_elements);
  if (tile_elements == 0 || tile_elements * size_of(type) > max_tile_bytes) {
    throw error(error_kind::usage, "a tile holds from one element to 16 MiB, and ", to_string(tile),
                " of ", to_string(type), " does not");
  }

  tiling grid{};
  grid.rank = static_cast<u32>(extents.size());
  grid.elements = *elements;
  grid.tile_elements = static_cast<u32>(tile_elements);
  grid.tile_count = 1;
  grid.linear = is_linear(extents, tile);
  for (u32 axis = 0; axis < grid.rank; ++axis) {
    if (tile[axis] > greater<u64>(extents[axis], 1)) {
      throw error(error_kind::usage, "the tile ", to_string(tile), " is larger than the shape ",
                  to_string(extents));
    }
    grid.extents[axis] = extents[axis];
    grid.tile[axis] = static_cast<u32>(tile[axis]);
    grid.tile_count *= ceil_div(extents[axis], tile[axis]);
  }
  for (u32 axis = 0; axis < grid.rank && grid.tile_count != 0 && grid.tile_count >> 31 == 0;
       ++axis) {
    grid.along[axis] = static_cast<u32>(ceil_div(extents[axis], tile[axis]));
    grid.by_along[axis] = divider::by(greater(grid.along[axis], 2U));
  }
  return grid;
}

shape default_tile(dtype type, const shape& extents, u32 most_bytes) {
  shape tile(extents.size(), 1);
  u64 bytes = size_of(type);
  // Doubles the three fastest unfinished axes in turn. More partial axes would multiply the slivers
  // at the array's edges.
  for (bool grew = true; grew;) {
    grew = false;
    u32 open_axes = 0;
    for (std::size_t axis = extents.size(); axis-- > 0 && open_axes < 3;) {
      if (tile[axis] >= extents[axis]) continue;
      ++open_axes;
      const u64 extent = std::min(2 * tile[axis], extents[axis]);
      const u64 grown = bytes / tile[axis] * extent;
      if (grown > most_bytes) continue;
      tile[axis] = extent;
      bytes = grown;
      grew = true;
    }
  }
  return tile;
}

}  // namespace warppack::format
