// A staged tile can *park* in the workspace, so that its block need not wait for its place. It
// moves to the frame when the block has all but staged the next one. By then all tiles before it
// have long published their sizes.
#pragma once

#include "warppack/engine/cuda/kernels/placement.cuh"
#include "warppack/simt/team.cuh"

namespace warppack::engine::cuda {

/// A block's room, at the end of its arena. With two `Spaces` they take turns, so that one tile can
/// arrive while the other leaves. With none, nothing parks.
template <u32 Spaces, simt::alignment Frame>
class parking {
 public:
  WARPPACK_DEVICE parking(const encode_job& job, tile_state& state)
      : job_(job), parked_(state.parked) {}

  WARPPACK_DEVICE bool has_room_for(u32 size) const { return Spaces != 0 && size <= space_bytes(); }
  WARPPACK_DEVICE std::byte* free_space() const { return space(parked_.turn ^ 1); }

  /// For one thread, once the tile is in the free space. A `size` of 0 leaves none parked.
  WARPPACK_DEVICE void record(u64 tile, u32 size, u32 pipeline, u64 sum) const {
    if (Spaces == 0) return;
    parked_ = {tile, 0, sum, size, static_cast<u16>(pipeline), static_cast<u16>(parked_.turn ^ 1)};
  }

  /// Finds the parked tile's place, and enters it in the index.
  WARPPACK_DEVICE void place(simt::warp warp) const {
    if (Spaces == 0 || warp.ballot(parked_.size != 0) == 0) return;
    const u64 begin = find_begin(warp, job_, warp.shuffle(parked_.number, 0), parked_.size);
    if (warp.lane() != 0) return;
    parked_.begin = begin;
    if (fits())
      enter_in_index<Frame>(job_, parked_.number, {begin, begin + parked_.size, parked_.pipeline},
                            parked_.sum);
  }

  /// A barrier must have followed `place`. Each thread keeps `Depth` loads in flight.
  template <u32 Depth, class Group>
  WARPPACK_DEVICE void move_out(Group group) const {
    if (Spaces == 0 || !fits()) return;
    format::tile_writer<Frame> out{job_.buffers.frame + parked_.begin, {}};
    const std::byte* const from = space(parked_.turn);
    const u32 size = parked_.size;
    const u32 stride = 16 * group.size();
    WARPPACK_NO_UNROLL
    for (u32 first = 16 * group.thread(); first < size; first += Depth * stride) {
      simt::words<4> loaded[Depth];
      WARPPACK_UNROLL
      for (u32 i = 0; i < Depth; ++i)
        loaded[i] = simt::load<4>(from + lesser(first + i * stride, size - 16));
      WARPPACK_UNROLL
      for (u32 i = 0; i < Depth; ++i) {
        if (first + i * stride < size) out.write(first + i * stride, loaded[i]);
      }
    }
  }

  /// Both, by one warp.
  WARPPACK_DEVICE void clear(simt::warp warp) const {
    place(warp);
    warp.sync();
    move_out<4>(simt::team<1, 1, false>{0, warp.lane()});
  }

 private:
  WARPPACK_DEVICE bool fits() const {
    return parked_.begin + parked_.size <= job_.buffers.capacity;
  }

  WARPPACK_DEVICE std::byte* space(u32 turn) const {
    const u64 end = (simt::block{}.index() + 1) * job_.arena.bytes;
    return job_.arena.workspace + end - (Spaces == 2 ? turn + 1 : 1) * space_bytes();
  }

  WARPPACK_DEVICE u32 space_bytes() const { return job_.parking_bytes / greater(Spaces, 1U); }

  const encode_job& job_;
  parked_tile& parked_;
};

}  // namespace warppack::engine::cuda
