// The yardstick: the stencil with hand-written loads and stores. Halos arrive by asynchronous
// copies of 16 bytes, results leave straight from registers, and only tiles at an edge test bounds.
#pragma once

#include "bench/flows/tiles.cuh"

namespace warppack::bench::flows {

template <class Tile, schedule Order>
struct stencil_by_hand {
  static_assert(Tile::margin % 4 == 0, "a halo's rows are whole vectors");
  static constexpr u32 max_threads = Tile::threads;
  static constexpr u32 min_blocks = blocks_of(Order, Tile::radius);
  static constexpr u32 shared_bytes = halos_of(Order) * Tile::halo_pixels * sizeof(float);

  struct job_type {
    stencil_images images;
    tile_order<Tile> tiles;
  };

  static job_type job_for(const stencil_task& task) {
    return {task.images, tile_order<Tile>(task.images)};
  }

  WARPPACK_DEVICE static void run(const job_type& job) {
    const simt::block block;
    auto* const halos = reinterpret_cast<float*>(block.shared_memory());
    load(job.images, job.tiles.halo_at(block.index()), halos);
    for (u32 tile = block.index(), turn = 0; tile < job.tiles.count; turn ^= 1) {
      simt::wait_for_copies();
      block.sync();
      const u32 next = tile + block.grid_size();
      if (Order == schedule::double_buffered && next < job.tiles.count) {
        load(job.images, job.tiles.halo_at(next), halos + (turn ^ 1) * Tile::halo_pixels);
      }
      compute(job.images, job.tiles.tile_at(tile), halos + turn * Tile::halo_pixels);
      if (Order == schedule::block_per_tile) break;
      tile = next;
    }
  }

 private:
  static constexpr u32 quads_across = Tile::halo_width / 4;
  static constexpr u32 quads_in_line = 128 / sizeof(quad);
  static constexpr u32 halo_quads = Tile::halo_pixels / 4;

  WARPPACK_DEVICE static void load(const stencil_images& images, corner at, float* halo) {
    if (at.x < 0 || at.y < 0 || at.x + Tile::halo_width > images.width ||
        at.y + Tile::halo_height > images.height) {
      return load_at_edge(images, at, halo);
    }
    const auto* const first = reinterpret_cast<const quad*>(
        images.input + u64{images.width} * static_cast<u32>(at.y) + at.x);
    const u32 gap = images.width / 4 - quads_across;
    // Memory serves whole cache lines sooner than the parts of them that warps ask for.
    static_assert(halo_quads <= quads_in_line * Tile::threads);
    if (const u32 own = simt::block{}.thread() * quads_in_line; own < halo_quads) {
      simt::prefetch(reinterpret_cast<const std::byte*>(first + (own + own / quads_across * gap)));
    }
    WARPPACK_UNROLL
    for (u32 done = 0; done < halo_quads; done += Tile::threads) {
      const u32 own = done + simt::block{}.thread();
      if (done + Tile::threads <= halo_quads || own < halo_quads) {
        simt::copy_async(reinterpret_cast<quad*>(halo) + own,
                         first + (own + own / quads_across * gap));
      }
    }
  }

  WARPPACK_DEVICE static void load_at_edge(const stencil_images& images, corner at, float* halo) {
    WARPPACK_NO_UNROLL
    for (u32 own = simt::block{}.thread(); own < halo_quads; own += Tile::threads) {
      const i32 x = at.x + static_cast<i32>(own % quads_across * 4);
      const i32 y = at.y + static_cast<i32>(own / quads_across);
      const float* const row =
          images.input + u64{images.width} * lesser<u32>(greater(y, 0), images.height - 1);
      float* const to = halo + 4 * own;
      if (static_cast<u32>(x) < images.width) {
        simt::copy_async(reinterpret_cast<quad*>(to), reinterpret_cast<const quad*>(row + x));
        continue;
      }
      WARPPACK_UNROLL
      for (u32 i = 0; i < 4; ++i) simt::copy_async(to + i, row + (x < 0 ? 0 : images.width - 1));
    }
  }

  WARPPACK_DEVICE static void compute(const stencil_images& images, corner at, const float* halo) {
    float* const first = images.output + u64{images.width} * static_cast<u32>(at.y) + at.x;
    const u32 columns = images.width - at.x;
    const u32 rows = images.height - at.y;
    const bool is_whole = columns >= Tile::width && rows >= Tile::height;
    Tile::compute(halo, [&](u32 x, u32 y, const quad& results) {
      if (is_whole || (x < columns && y < rows)) {
        *reinterpret_cast<quad*>(first + (y * images.width + x)) = results;
      }
    });
  }
};

}  // namespace warppack::bench::flows
