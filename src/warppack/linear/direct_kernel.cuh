// The product for few rows. A block takes a band or two, and each warp a slice of them. The input
// is so small that lanes read it from the L1 cache.
#pragma once

#include "warppack/linear/product.cuh"

namespace warppack::linear {

template <form Form, kernel_shape Shape>
struct direct_kernel {
  using job_type = product_job;
  static constexpr u32 max_threads = resident_warps * simt::warp_size;
  static constexpr u32 min_blocks = 1;
  static constexpr u32 warp_sums = Shape.bands * Shape.groups * simt::warp_size;

  WARPPACK_DEVICE static void run(const product_job& job) {
    const simt::block block;
    const u32 lane = simt::warp{}.lane();
    const u32 number = simt::warp_index(block);
    const slice panels = slice::of<Shape.step_panels>(job, number);
    const u32 first_band = block.index() / job.passes * Shape.bands;
    const u32 first_group = block.index() % job.passes * Shape.groups;
    simt::let_next_launch_start();
    WARPPACK_UNROLL
    for (u32 b = 0; b < Shape.bands; ++b) warm_up(job.weights, first_band + b, panels.first);
    simt::wait_for_earlier_launches();

    sum_share sums[Shape.bands][Shape.groups] = {};
    add_slice(job, first_band, first_group, panels, sums);

    auto* const shared = reinterpret_cast<sum_share*>(block.shared_memory()) + lane;
    WARPPACK_UNROLL
    for (u32 i = 0; i < Shape.bands * Shape.groups; ++i) {
      shared[number * warp_sums + i * simt::warp_size] = sums[i / Shape.groups][i % Shape.groups];
    }
    block.sync();
    WARPPACK_NO_UNROLL
    for (u32 i = number; i < Shape.bands * Shape.groups; i += job.slices) {
      finish(job, Form, first_band + i / Shape.groups, first_group + i % Shape.groups,
             total_of(shared + i * simt::warp_size, warp_sums, job.slices));
    }
  }

 private:
  WARPPACK_DEVICE static void add_slice(const product_job& job, u32 first_band, u32 first_group,
                                        slice panels,
                                        sum_share (&sums)[Shape.bands][Shape.groups]) {
    const packed_matrix& matrix = job.weights;
    band_index<Shape.bands> index(matrix, first_band, panels.first);
    const u16* rows[Shape.groups];
    WARPPACK_UNROLL
    for (u32 g = 0; g < Shape.groups; ++g) {
      rows[g] = input_row(job, first_group + g) + pack::run_column(simt::warp{}.lane(), 0);
    }

    bool skipped_steps = false;
    // All of a step's loads are awaited together: a warp has too few scoreboards to wait for one
    // step's and not the next's. So it is other warps that keep memory busy meanwhile.
    WARPPACK_NO_UNROLL
    for (u32 first = panels.first; first < panels.steps_end; first += Shape.step_panels) {
      const tile_stack<Shape.bands> tiles = index.tiles_with(matrix, first);
      if (!tiles.is_packed()) {
        skipped_steps = true;
        continue;
      }
      packed_panels<Form, Shape.step_panels> packed[Shape.bands];
      WARPPACK_UNROLL
      for (u32 b = 0; b < Shape.bands; ++b) packed[b].request(matrix, tiles.at[b], first);
      input_share inputs[Shape.step_panels][Shape.groups];
      WARPPACK_UNROLL
      for (u32 half = 0; half < 2 * Shape.step_panels; ++half) {
        WARPPACK_UNROLL
        for (u32 g = 0; g < Shape.groups; ++g) {
          const u16* const from =
              rows[g] + first * pack::panel_columns + half * (pack::panel_columns / 2);
          inputs[half / 2][g].halves[half % 2] =
              simt::load<4>(reinterpret_cast<const std::byte*>(from));
        }
      }
      WARPPACK_UNROLL
      for (u32 b = 0; b < Shape.bands; ++b) {
        WARPPACK_UNROLL
        for (u32 i = 0; i < Shape.step_panels; ++i) {
          const pack::share weights = packed[b].take(matrix, tiles.at[b], first, i);
          WARPPACK_UNROLL
          for (u32 g = 0; g < Shape.groups; ++g) add_panel<Form>(sums[b][g], weights, inputs[i][g]);
        }
      }
    }
    add_the_rest<Form>(job, index, panels, skipped_steps, first_group, sums);
  }
};

}  // namespace warppack::linear
