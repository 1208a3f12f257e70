// Cutting a large array into consecutive pieces, each a box that makes one frame.
#pragma once

#include "warppack/core/dtype.hpp"
#include "warppack/core/shape.hpp"

namespace warppack::io {

inline constexpr u64 default_piece_bytes = 32 << 20;

class piece_cutter {
 public:
  /// `tile` may be empty for the default. Pieces hold whole tiles where that fits `piece_bytes`.
  piece_cutter(dtype type, shape extents, const shape& tile, u64 piece_bytes = default_piece_bytes);

  /// The shape of the piece that starts at element `first`. It has the array's rank.
  shape piece_at(u64 first) const;

 private:
  /// A scalar or an empty array, however long its other axes.
  bool is_one_piece() const;

  shape extents_;
  std::size_t cut_axis_ = 0;
  u64 slice_elements_ = 1;  ///< Under one index of the cut axis.
  u64 slices_each_ = 1;
};

}  // namespace warppack::io
