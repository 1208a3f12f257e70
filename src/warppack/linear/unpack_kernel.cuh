// Decodes whole rows, for products that cuBLAS makes faster. A warp takes a panel.
#pragma once

#include "warppack/linear/panels.cuh"
#include "warppack/simt/collectives.cuh"

namespace warppack::linear {

template <form Form>
struct unpack_kernel {
  using job_type = unpack_job;
  static constexpr u32 warps = 4;
  static constexpr u32 max_threads = warps * simt::warp_size;
  static constexpr u32 min_blocks = 12;

  WARPPACK_DEVICE static void run(const unpack_job& job) {
    const simt::block block;
    const packed_matrix& matrix = job.weights;
    const u32 number = block.index() * warps + simt::warp_index(block);
    const u32 first_row = number / matrix.panels_across() * pack::band_rows;
    const u32 band = job.first_band + number / matrix.panels_across();
    const u32 panel = number % matrix.panels_across();
    simt::let_next_launch_start();
    simt::wait_for_earlier_launches();
    if (first_row >= job.rows) return;
    const stored_tile tile = find_tile(matrix, band, panel / tile_panels);
    store(job, first_row, panel * pack::panel_columns, read_panel<Form>(matrix, band, tile, panel));
  }

 private:
  WARPPACK_DEVICE static void store(const unpack_job& job, u32 first_row, u32 first_column,
                                    const pack::share& values) {
    const u32 lane = simt::warp{}.lane();
    const u32 columns = job.weights.columns;
    WARPPACK_UNROLL
    for (u32 run = 0; run < pack::share_runs; ++run) {
      const u32 row = first_row + pack::run_row(lane, run);
      const u32 column = first_column + pack::run_column(lane, run);
      if (row >= job.rows || column >= columns) continue;
      u16* const to = job.values + u64{row} * columns + column;
      const u32* const own = values.pairs + run * pack::run_words;
      if (is_aligned(to, 16) && column + pack::run_values <= columns) {
        simt::store(reinterpret_cast<std::byte*>(to),
                    simt::words<4>{own[0], own[1], own[2], own[3]});
        continue;
      }
      WARPPACK_UNROLL
      for (u32 i = 0; i < pack::run_values; ++i) {
        if (column + i < columns)
          to[i] = static_cast<u16>(values.value(run * pack::run_values + i));
      }
    }
  }
};

}  // namespace warppack::linear
