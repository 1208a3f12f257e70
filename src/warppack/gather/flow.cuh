// A data flow over a buffer or a surface, in your own kernel. Blocks are one-dimensional, and all
// of a block's threads make each call together, with the same arguments.
#pragma once

#include "warppack/gather/flow.hpp"
#include "warppack/gather/flows/raw_tiles.cuh"
#include "warppack/gather/flows/surface_tiles.cuh"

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
        usual_(flow.usual),
        base_(flow.external.base),
        pitched_(flow.external.pitched),
        planar_(flow.external.planar.count != 0 ? &flow.external.planar : nullptr),
        surface_(flow.external.target) {}

  /// Starts moving the tiles. A scatter has read the buffer when this returns, and a gather has
  /// filled it after `sync`.
  WARPPACK_DEVICE void trigger() {
    this->require(base_ != nullptr || surface_.object != 0, flow_misuse::no_base);
    this->for_each_due([&](u32, const detail::due_tile& tile) {
      const bool scatters = external_->scatters;
      std::byte* const inner = this->bytes();
      if (tile.has_usual_size && usual_.fits_at(tile.at.x, tile.at.y, tile.at.z)) {
        const u64 start = usual_.start_of_row(tile.at.y, tile.at.z) + tile.at.x * sizeof(Pixel);
        std::byte* const first = inner + tile.in_buffer.first * sizeof(Pixel);
        if (detail::try_move_usual<bits>(usual_, base_ + start, first, scatters)) return;
      }
      if (external_->kind == buffer_kind::surface) {
        detail::move_surface<bits>(surface_, tile, inner, scatters, this->pad());
      } else if (planar_ != nullptr) {
        detail::move_planar<bits>(base_, planar_, tile, inner, scatters, this->pad());
      } else {
        detail::move_pitched<bits>(base_, pitched_, tile, inner, scatters, this->pad());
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
    usual_ = {this->usual_size(), sizeof(Pixel), geometry};
    reset(pointer);
  }

  /// `geometry` must outlive its use.
  WARPPACK_DEVICE void reset(const Pixel* pointer, const planar_geometry* geometry) {
    if (!this->require(geometry != nullptr, flow_misuse::bad_geometry)) return;
    planar_ = geometry;
    usual_ = {};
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
  const detail::external_terms* external_;
  detail::usual_tile usual_;
  std::byte* base_;
  pitched_geometry pitched_;
  const planar_geometry* planar_;
  surface surface_;
};

}  // namespace warppack::cuda
