// A data flow over a buffer or a surface, in your own kernel.
#pragma once

#include "warppack/gather/flow.hpp"
#include "warppack/gather/flows/raw_tiles.cuh"
#include "warppack/gather/flows/surface_tiles.cuh"

namespace warppack::cuda {

/// Runs a data flow over a buffer or a surface inside a kernel. Blocks must be one-dimensional, and
/// all threads of a block must make each call together, with the same arguments.
///
/// The handle also inherits these members:
///
/// - `update_tiles(tiles, count)` sets the list of `flow_tile` that later triggers move. The list
///   is read at each trigger, and the tiles are stored densely in the buffer, one after another.
/// - `switch_buffer(buffer)` makes later triggers use another shared buffer of the same size.
/// - `buffer()` returns the current buffer, and `outcome()` returns the `flow_outcome` so far.
template <class Pixel>
class flow_handle : public detail::tile_buffer<Pixel> {
  using base = detail::tile_buffer<Pixel>;
  using bits =
      std::conditional_t<sizeof(Pixel) <= 2, std::conditional_t<sizeof(Pixel) == 1, u8, u16>,
                         std::conditional_t<sizeof(Pixel) == 4, u32, u64>>;

 public:
  /// Opens the flow on a buffer of `pixels` pixels in shared memory. `flow` must outlive the
  /// handle. Declare the kernel's parameter `const __grid_constant__` so that threads do not copy
  /// it.
  WARPPACK_DEVICE flow_handle(const flow_ref<Pixel>& flow, Pixel* buffer, u32 pixels)
      : base(flow.tiles, buffer, pixels),
        external_(&flow.external),
        usual_(flow.usual),
        base_(flow.external.base),
        pitched_(flow.external.pitched),
        planar_(flow.external.planar.count != 0 ? &flow.external.planar : nullptr),
        surface_(flow.external.target) {}

  /// Starts moving the tiles. A scatter has finished reading the buffer when this returns. A gather
  /// has filled the buffer only after `sync`.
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

  /// Blocks until the whole block can see what earlier triggers moved. For a gather, this includes
  /// the block's other gathers, so sync all of them before triggering the next.
  WARPPACK_DEVICE void sync() const {
    if (!external_->scatters) simt::wait_for_copies();
    simt::block{}.sync();
  }

  /// Makes later triggers use another base in device memory. The flow must not be over a surface.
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

  /// Makes later triggers use another base and a pitched geometry.
  WARPPACK_DEVICE void reset(const Pixel* pointer, const pitched_geometry& geometry) {
    pitched_ = geometry;
    planar_ = nullptr;
    usual_ = {this->usual_size(), sizeof(Pixel), geometry};
    reset(pointer);
  }

  /// Makes later triggers use another base and a planar geometry, which must stay valid while it is
  /// in use.
  WARPPACK_DEVICE void reset(const Pixel* pointer, const planar_geometry* geometry) {
    if (!this->require(geometry != nullptr, flow_misuse::bad_geometry)) return;
    planar_ = geometry;
    usual_ = {};
    reset(pointer);
  }

  /// Makes later triggers use another surface. The flow must already be over a surface.
  WARPPACK_DEVICE void reset(const surface& other) {
    this->require(external_->kind == buffer_kind::surface && other.object != 0 &&
                      other.pixel_bytes == sizeof(Pixel),
                  flow_misuse::bad_base);
    surface_ = other;
  }

  /// Finishes pending transfers and returns the outcome.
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
