#include "warppack/io/pieces.hpp"

#include <algorithm>

#include "warppack/format/tiling.hpp"

namespace warppack::io {

piece_cutter::piece_cutter(dtype type, shape extents, const shape& tile, u64 piece_bytes)
    : extents_(std::move(extents)) {
  if (is_one_piece()) return;
  const u64 piece_elements = std::max<u64>(piece_bytes / size_of(type), 1);
  cut_axis_ = extents_.size() - 1;
  while (cut_axis_ > 0 && extents_[cut_axis_] <= piece_elements / slice_elements_) {
    slice_elements_ *= extents_[cut_axis_--];
  }
  slices_each_ = piece_elements / slice_elements_;
  if (slices_each_ >= extents_[cut_axis_]) return;

  const u64 tile_slices =
      (tile.size() == extents_.size() ? tile : format::default_tile(type, piece_at(0)))[cut_axis_];
  if (tile_slices != 0 && tile_slices <= slices_each_) slices_each_ -= slices_each_ % tile_slices;
}

bool piece_cutter::is_one_piece() const {
  return extents_.empty() || std::ranges::count(extents_, u64{0}) != 0;
}

shape piece_cutter::piece_at(u64 first) const {
  shape piece = extents_;
  if (is_one_piece()) return piece;
  std::fill_n(piece.begin(), cut_axis_, 1);
  piece[cut_axis_] =
      std::min(slices_each_, extents_[cut_axis_] - first / slice_elements_ % extents_[cut_axis_]);
  return piece;
}

}  // namespace warppack::io
