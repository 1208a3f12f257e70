// A data flow over a buffer or a surface, in your own kernel. Blocks are one-dimensional, and all
// of a block's threads make each call together, with the same arguments.
#pragma once

#include "warppack/gather/flow.hpp"
#include "warppack/gather/flows/tile_buffer.cuh"
#include "warppack/simt/surface.cuh"

namespace warppack::cuda {

template <class Pixel>
class flow_handle : public detail::tile_buffer<Pixel> {
  using base = detail::tile_buffer<Pixel>;
  using bits =
      std::conditional_t<sizeof(Pixel) <= 2, std::conditional_t<sizeof(Pixel) == 1, u8, u16>,
                         std::conditional_t<sizeof(Pixel) == 4, u32, u64>>;

 public:
  /// Opens the flow on `pixels` pixels of shared memory. `flow` must outlive the handle; declare
  /// the kernel's parameter `const __grid_constant__` to spare each thread a copy.
  WARPPACK_DEVICE flow_handle(const flow_ref<Pixel>& flow, Pixel* buffer, u32 pixels)
      : base(flow.tiles, buffer, pixels),
        external_(&flow.external),
        base_(flow.external.base),
        pitched_(flow.external.pitched),
        planar_(flow.external.planar.count != 0 ? &flow.external.planar : nullptr),
        surface_(flow.external.target) {}

  /// Starts moving the tiles. A scatter has read the buffer when this returns, and a gather has
  /// filled it after `sync`.
  WARPPACK_DEVICE void trigger() {
    this->require(base_ != nullptr || surface_.object != 0, flow_misuse::no_base);
    this->for_each_due([&](u32, const detail::due_tile& tile) {
      if (external_->kind == buffer_kind::surface) return move_surface(tile);
      // A planar buffer is taken a plane at a time, and a pitched one at once.
      const padding how = this->pad();
      const windowing::share z =
          tile.share_of_whole(2, planar_ ? planar_->count : pitched_.depth, how);
      WARPPACK_NO_UNROLL
      for (u32 slice = 0; slice < (planar_ ? tile.at.depth : 1); ++slice) {
        windowing::share own = z;
        pitched_geometry geometry = pitched_;
        u64 first = 0;
        if (planar_) {
          const bool exists = how.repeats_edge || z.taken.has(slice);
          const plane& chosen = planar_->planes[exists ? z.in_part + z.taken.nearest(slice) : 0];
          geometry = chosen.geometry();
          first = chosen.offset;
          own.in_window = slice;
          own.in_part = 0;
          own.taken = {1, 0, exists ? 1U : 0};
        }
        move_raw(make_transfer({first, geometry.line_step(), geometry.slice_step()}, tile.in_buffer,
                               tile.share_of_whole(0, geometry.width, how),
                               tile.share_of_whole(1, geometry.height, how), own));
      }
    });
  }

  /// Afterwards the whole block sees what the triggers so far have moved. A gather also waits for
  /// the block's other gathers, so sync them all before triggering the next.
  WARPPACK_DEVICE void sync() const {
    if (!external_->scatters) simt::wait_for_copies();
    simt::block{}.sync();
  }

  // Later triggers use another base, and perhaps another geometry. The kind of buffer stays.

  WARPPACK_DEVICE void reset(const Pixel* pointer) {
    this->require(external_->kind == buffer_kind::raw && pointer != nullptr &&
                      is_aligned(pointer, sizeof(Pixel)) && !simt::is_shared(pointer),
                  flow_misuse::bad_base);
    this->require(planar_ ? planar_->is_sound() &&
                                (planar_->has_one_pitch() || external_->allows_unequal_pitches)
                          : pitched_.is_sound(),
                  flow_misuse::bad_geometry);
    base_ = reinterpret_cast<std::byte*>(const_cast<Pixel*>(pointer));
  }

  WARPPACK_DEVICE void reset(const Pixel* pointer, const pitched_geometry& geometry) {
    pitched_ = geometry;
    planar_ = nullptr;
    reset(pointer);
  }

  /// `geometry` must outlive its use.
  WARPPACK_DEVICE void reset(const Pixel* pointer, const planar_geometry* geometry) {
    if (!this->require(geometry != nullptr, flow_misuse::bad_geometry)) return;
    planar_ = geometry;
    reset(pointer);
  }

  WARPPACK_DEVICE void reset(const surface& other) {
    this->require(external_->kind == buffer_kind::surface && other.object != 0 &&
                      other.pixel_bytes == sizeof(Pixel),
                  flow_misuse::bad_base);
    surface_ = other;
  }

  /// Waits for what is still under way.
  [[nodiscard]] WARPPACK_DEVICE flow_outcome close() {
    sync();
    return this->finish();
  }

 private:
  WARPPACK_DEVICE void move_raw(const windowing::transfer& inward) const {
    const auto threads = windowing::movers::of({});
    if (external_->scatters) {
      return windowing::move(threads, inward.reversed(), this->bytes(), base_, sizeof(Pixel));
    }
    windowing::move<windowing::way::asynchronous>(threads, inward, base_, this->bytes(),
                                                  sizeof(Pixel), this->pad());
  }

  WARPPACK_DEVICE void move_surface(const detail::due_tile& tile) const {
    const padding how = this->pad();
    const windowing::share x = tile.share_of_whole(0, surface_.width, how);
    const windowing::share y = tile.share_of_whole(1, surface_.height, how);
    const windowing::share z = tile.share_of_whole(2, surface_.depth, how);
    const windowing::transfer job = make_transfer({}, tile.in_buffer, x, y, z);
    const windowing::box_walk walk(tile.at.width, tile.at.height);
    bits* const pixels = reinterpret_cast<bits*>(this->bytes()) + job.to.first;
    const simt::block block;
    for (u32 number = block.thread(); number < job.elements(); number += block.size()) {
      const windowing::position at = walk(number);
      if (!how.repeats_edge && !job.has(at)) {
        if (!external_->scatters) pixels[number] = static_cast<bits>(how.bits);
        continue;
      }
      const windowing::position near = job.nearest(at);
      const simt::triple place{static_cast<u32>(x.in_part) + near.x,
                               static_cast<u32>(y.in_part) + near.y,
                               static_cast<u32>(z.in_part) + near.z};
      if (external_->scatters) {
        simt::write_surface(surface_.object, surface_.arranged, place, pixels[number]);
      } else {
        pixels[number] = simt::read_surface<bits>(surface_.object, surface_.arranged, place);
      }
    }
  }

  const detail::external_terms* external_;
  std::byte* base_;
  pitched_geometry pitched_;
  const planar_geometry* planar_;
  surface surface_;
};

}  // namespace warppack::cuda
