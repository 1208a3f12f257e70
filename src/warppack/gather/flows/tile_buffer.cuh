// What the handles of all flows share: a buffer in shared memory, and the tiles that are due in it.
#pragma once

#include "warppack/gather/flows/flow_ref.hpp"
#include "warppack/gather/kernels/move.cuh"

namespace warppack::cuda::detail {

/// A tile with its size settled, and its place in the buffer.
struct due_tile {
  flow_tile at;
  windowing::placement in_buffer;
  bool has_usual_size;

  WARPPACK_DEVICE windowing::interval along(u32 axis, u64 extent) const {
    const coordinate origin = axis == 0 ? at.x : axis == 1 ? at.y : at.z;
    const u32 size = axis == 0 ? at.width : axis == 1 ? at.height : at.depth;
    return windowing::interval::of_window(origin, size, extent);
  }

  WARPPACK_DEVICE windowing::share share_of_whole(u32 axis, u64 extent, padding pad) const {
    return {along(axis, extent), windowing::interval::of(0, extent), extent, pad};
  }
};

template <class Pixel>
class tile_buffer {
 public:
  /// Later triggers move these tiles, which lie in the buffer one after another, each with no gaps.
  /// The list is read at each trigger, and any thread may write it in between. It may be in shared
  /// or global memory, or each thread may have an equal one of its own.
  WARPPACK_DEVICE void update_tiles(const flow_tile* tiles, u32 count) {
    require(count <= terms_.per_trigger, flow_misuse::too_many_tiles);
    tiles_ = tiles;
    count_ = count;
  }

  /// Later triggers use this buffer, which is as large as the first.
  WARPPACK_DEVICE void switch_buffer(Pixel* buffer) {
    require_shared(buffer, sizeof(Pixel));
    buffer_ = buffer;
  }

  WARPPACK_DEVICE Pixel* buffer() const { return buffer_; }

  /// So far. It is the same in all threads.
  WARPPACK_DEVICE flow_outcome outcome() const { return outcome_; }

 protected:
  WARPPACK_DEVICE tile_buffer(const tile_terms& terms, Pixel* buffer, u32 pixels)
      : terms_(terms), capacity_(pixels) {
    switch_buffer(buffer);
  }

  WARPPACK_DEVICE bool require(bool holds, flow_misuse otherwise) {
    if (!holds && is_usable()) outcome_.misuse = otherwise;
    return is_usable();
  }

  WARPPACK_DEVICE void require_shared(const void* memory, u32 alignment) {
    require(memory != nullptr && simt::is_shared(memory) && is_aligned(memory, alignment),
            flow_misuse::bad_buffer);
  }

  /// Calls `visit(number, due_tile)` for each tile, or for none if they do not all fit. A barrier
  /// on each side lets the block write the list and the buffer before, and again after.
  template <class Visit>
  WARPPACK_DEVICE void for_each_due(Visit visit) {
    const simt::block block;
    block.sync();
    require(!is_closed_, flow_misuse::closed);
    u64 pixels = 0;
    WARPPACK_NO_UNROLL
    for (u32 i = 0; is_usable() && i < count_; ++i) {
      const flow_tile own = sized(i);
      const u64 area = u64{own.width} * own.height;
      pixels += area * own.depth;
      require(area <= capacity_ && pixels <= capacity_, flow_misuse::buffer_too_small);
    }
    u32 first = 0;
    WARPPACK_NO_UNROLL
    for (u32 i = 0; is_usable() && i < count_; ++i) {
      const flow_tile own = sized(i);
      const bool is_usual =
          own.width == terms_.width && own.height == terms_.height && own.depth == terms_.depth;
      visit(i, due_tile{own, {first, own.width, own.width * own.height}, is_usual});
      first += own.width * own.height * own.depth;
    }
    block.sync();
  }

  WARPPACK_DEVICE flow_outcome finish() {
    is_closed_ = true;
    return outcome_;
  }

  WARPPACK_DEVICE void record(status failure) {
    outcome_.frame.word = greater(outcome_.frame.word, failure.word);
  }

  WARPPACK_DEVICE bool is_usable() const { return outcome_.misuse == flow_misuse::none; }
  WARPPACK_DEVICE windowing::position usual_size() const {
    return {terms_.width, terms_.height, terms_.depth};
  }
  WARPPACK_DEVICE padding pad() const { return terms_.pad; }
  WARPPACK_DEVICE std::byte* bytes() const { return simt::as_shared(buffer_); }

 private:
  WARPPACK_DEVICE flow_tile sized(u32 index) const {
    flow_tile own = tiles_[index];
    if (own.width == 0) own.width = terms_.width;
    if (own.height == 0) own.height = terms_.height;
    if (own.depth == 0) own.depth = terms_.depth;
    return own;
  }

  tile_terms terms_;
  u32 capacity_;
  Pixel* buffer_ = nullptr;
  const flow_tile* tiles_ = nullptr;
  u32 count_ = 0;
  bool is_closed_ = false;
  flow_outcome outcome_;
};

}  // namespace warppack::cuda::detail
