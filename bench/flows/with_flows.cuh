// The stencil as the manual teaches it: one flow gathers halos, and another scatters results.
#pragma once

#include "bench/flows/tiles.cuh"
#include "warppack/gather/flow.cuh"

namespace warppack::bench::flows {

template <class Tile, schedule Order>
struct stencil_with_flows {
  static constexpr u32 max_threads = Tile::threads;
  static constexpr u32 min_blocks = blocks_of(Order, Tile::radius);
  static constexpr u32 shared_bytes =
      (Tile::pixels + halos_of(Order) * Tile::halo_pixels) * sizeof(float);

  struct job_type {
    cuda::flow_ref<float> input;
    cuda::flow_ref<float> output;
    tile_order<Tile> tiles;
    cuda::flow_outcome* failure;
  };

  static job_type job_for(const stencil_task& task) {
    const stencil_images& images = task.images;
    const cuda::pitched_geometry geometry{images.width, images.height};
    cuda::data_flow<float> input(task.reaches);
    input.source(images.input, geometry)
        .tile(Tile::halo_width, Tile::halo_height)
        .pad(padding::edge());
    cuda::data_flow<float> output(task.reaches);
    output.destination(images.output, geometry).tile(Tile::width, Tile::height);
    return {input.ref(), output.ref(), tile_order<Tile>(images), task.failure};
  }

  WARPPACK_DEVICE static void run(const job_type& job) {
    const simt::block block;
    auto* const results = reinterpret_cast<float*>(block.shared_memory());
    float* const halos = results + Tile::pixels;
    cuda::flow_handle<float> in(job.input, halos, Tile::halo_pixels);
    cuda::flow_handle<float> out(job.output, results, Tile::pixels);

    transfer(in, job.tiles.halo_at(block.index()));
    for (u32 tile = block.index(), turn = 0; tile < job.tiles.count; turn ^= 1) {
      in.sync();
      const u32 next = tile + block.grid_size();
      if (Order == schedule::double_buffered && next < job.tiles.count) {
        in.switch_buffer(halos + (turn ^ 1) * Tile::halo_pixels);
        transfer(in, job.tiles.halo_at(next));
      }
      Tile::compute(halos + turn * Tile::halo_pixels, [&](u32 x, u32 y, const quad& own) {
        *reinterpret_cast<quad*>(results + y * Tile::width + x) = own;
      });
      transfer(out, job.tiles.tile_at(tile));
      if (Order == schedule::block_per_tile) break;
      tile = next;
    }
    if (const auto outcome = in.close(); !outcome.ok()) *job.failure = outcome;
    if (const auto outcome = out.close(); !outcome.ok()) *job.failure = outcome;
  }

 private:
  WARPPACK_DEVICE static void transfer(cuda::flow_handle<float>& flow, corner at) {
    const cuda::flow_tile place{at.x, at.y};
    flow.update_tiles(&place, 1);
    flow.trigger();
  }
};

}  // namespace warppack::bench::flows
