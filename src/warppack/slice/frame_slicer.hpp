// Decoding what a selection takes from one frame, on either device.
#pragma once

#include "warppack/backend/executor.hpp"
#include "warppack/slice/selection.hpp"

namespace warppack {

/// @cond INTERNAL
class frame_slicer {
 public:
  /// The frame holds the box of the array that starts at `start`, and `blocks` are the numbers of
  /// the selection's that meet it. The selection must outlive this.
  frame_slicer(const selection& chosen, std::span<const std::size_t> blocks, descriptor described,
               shape start);

  /// The tiles that it touches, in order.
  std::span<const u64> tiles() const { return tiles_; }

  /// Writes the frame's part of the whole `result`. It reads no other tile than those. Waits.
  [[nodiscard]] status take(std::span<const std::byte> frame, std::span<std::byte> result,
                            executor& on) const;

 private:
  /// The places of a block along one axis that fall in one tile.
  struct stretch {
    u64 tile;
    u64 first_place;
    u32 count;
  };

  struct tile_cut {
    u64 tile;
    steps::cut cut;  ///< From the tile's start.
  };

  std::vector<stretch> stretches_of(const selection::block& own, std::size_t along) const;
  void add_cuts(const selection::block& own, std::span<const std::vector<stretch>> stretches,
                std::size_t along, tile_cut so_far);
  status take_region(std::span<const std::byte> frame, std::span<std::byte> result,
                     executor& on) const;
  std::vector<coordinate> origins_of(std::span<const u64> tiles) const;
  void copy_out(std::span<const tile_cut> cuts, const std::byte* tiles, std::span<std::byte> result,
                executor& on) const;

  const selection* chosen_;
  descriptor described_;
  shape start_;
  selection::per_axis tile_strides_{};
  std::vector<tile_cut> cuts_;  ///< By tile.
  std::vector<u64> tiles_;
};

/// Throws a usage error unless `result` has the selection's size, and `array` its shape.
void check_selection(const selection& chosen, dtype type, const shape& array,
                     std::span<const std::byte> result);
/// @endcond

/// Decompresses a selection from a frame that holds the whole array. The frame and the result are
/// in the executor's memory. The call is synchronous and throws on any fault.
void decompress(const descriptor& described, std::span<const std::byte> frame,
                const selection& chosen, std::span<std::byte> result, executor& on);

}  // namespace warppack
