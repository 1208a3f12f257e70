// A tile as predictors see it: three axes, of which x is the fastest.
#pragma once

#include "warppack/format/tiling.hpp"

namespace warppack::codecs::field {

/// From an element to the next along z, y and x.
struct strides {
  u32 of[3];
};

struct grid {
  u32 x;
  u32 y;
  u32 z;

  WARPPACK_HOST_DEVICE u32 count() const { return x * y * z; }
  WARPPACK_HOST_DEVICE strides dense() const { return {{x * y, x, 1}}; }

  /// Axes of extent 1 are dropped, and those beyond the fastest `axes` are folded into the last of
  /// these. A stream that is not as long as its tile is flat.
  WARPPACK_HOST_DEVICE static grid of(const format::tile_box& box, u32 count, u32 axes) {
    if (count != box.elements) return {count, 1, 1};
    grid made{1, 1, 1};
    u32 found = 0;
    WARPPACK_NO_UNROLL
    for (u32 axis = box.rank; axis-- > 0;) {
      const u32 extent = box.extents[axis];
      if (extent == 1) continue;
      found = lesser(found + 1, axes);
      made.x *= found == 1 ? extent : 1;
      made.y *= found == 2 ? extent : 1;
      made.z *= found == 3 ? extent : 1;
    }
    return made;
  }
};

}  // namespace warppack::codecs::field
