// A tile in the user's array, for warps that hold it in rows of a quad to a lane.
#pragma once

#include "warppack/codecs/field/box_offsets.cuh"
#include "warppack/codecs/field/share.cuh"

namespace warppack::engine::cuda {

/// The frame must have short offsets. All lanes make each call together.
template <class Element>
class array_rows {
 public:
  using quad = codecs::field::quad<Element>;

  /// `first` is the box's first element.
  WARPPACK_DEVICE array_rows(std::byte* first, const format::tile_box& box)
      : first_(codecs::field::words_at<Element>(first)),
        offset_of_(box),
        count_(simt::warp{}.shuffle(box.elements, 0)),
        keeps_quads_(simt::warp{}.ballot(is_aligned(first, alignof(quad)) &&
                                         codecs::field::has_whole_quads(box)) != 0) {}

  /// The quad at element `i`, with zeros past the end.
  WARPPACK_DEVICE quad load(u32 i) const {
    if (keeps_quads_) return i < count_ ? *reinterpret_cast<quad*>(first_ + offset_of_(i)) : quad{};
    quad own;
    WARPPACK_UNROLL
    for (u32 k = 0; k < 4; ++k) own.at[k] = i + k < count_ ? first_[offset_of_(i + k)] : 0;
    return own;
  }

  /// Whether each quad is an aligned piece of the array.
  WARPPACK_DEVICE bool keeps_quads() const { return keeps_quads_; }

  /// Only if it does.
  WARPPACK_DEVICE void store_quad(u32 i, const quad& own) const {
    if (i < count_) *reinterpret_cast<quad*>(first_ + offset_of_(i)) = own;
  }

  /// Has the block store `element_at(i)` for the whole tile.
  template <class ElementAt>
  WARPPACK_DEVICE void store_all(simt::block block, ElementAt element_at) const {
    Element* const first = codecs::field::words_at<Element>(
        simt::shuffle_pointer({}, reinterpret_cast<std::byte*>(first_), 0));
    simt::assume_global(first);
    codecs::field::for_each_index<4>(block, count_,
                                     [&](u32 i) { first[offset_of_(i)] = element_at(i); });
  }

  /// Where quads cannot be stored as they are, the row passes through the warp's `buffer`, so that
  /// neighbouring lanes store neighbouring elements.
  WARPPACK_DEVICE void store(u32 i, const quad& own, std::byte* buffer) const {
    if (keeps_quads_) return store_quad(i, own);
    const simt::warp warp;
    const u32 row = i - 4 * warp.lane();
    warp.sync();
    reinterpret_cast<quad*>(buffer)[warp.lane()] = own;
    warp.sync();
    if (row >= count_) return;
    WARPPACK_UNROLL
    for (u32 k = 0; k < 4; ++k) {
      // Storing the last element again costs less than a branch, which keeps the four apart.
      const u32 at = lesser(k * simt::warp_size + warp.lane(), count_ - 1 - row);
      first_[offset_of_(row + at)] = codecs::field::words_at<Element>(buffer)[at];
    }
  }

 private:
  Element* first_;
  codecs::field::box_offsets offset_of_;
  u32 count_;
  bool keeps_quads_;
};

}  // namespace warppack::engine::cuda
