// What the two kernels that multiply share. The weights are the tensor cores' left operand, and a
// group of the input's rows is their right one.
//
// Each kernel's main loop takes a *step* of a few panels at a time, and knows only packed tiles,
// whole steps and aligned input. What it leaves goes through `add_the_rest`.
#pragma once

#include "warppack/codecs/cast/floats.hpp"
#include "warppack/linear/panels.cuh"
#include "warppack/linear/schedule.hpp"
#include "warppack/simt/collectives.cuh"
#include "warppack/simt/tensor_core.cuh"

namespace warppack::linear {

/// Of row `lane / 4` of a group, the values in the columns of the lane's first and third runs.
struct input_share {
  simt::words<pack::run_words> halves[2];
};

/// A lane's columns are not the ones that the instruction names, but a sum may take its terms in
/// any order, and both operands have the same.
template <form Form>
WARPPACK_DEVICE void add_panel(sum_share& sums, const pack::share& weights,
                               const input_share& input) {
  WARPPACK_UNROLL
  for (u32 quarter = 0; quarter < 4; ++quarter) {
    const u32* const upper = weights.pairs + quarter / 2 * 2 * pack::run_words + quarter % 2 * 2;
    const u32* const lower = upper + pack::run_words;
    const u32* const right = input.halves[quarter / 2].at + quarter % 2 * 2;
    simt::add_product<Form == form::bf16 ? dtype::bf16 : dtype::f16>(
        sums.at, {upper[0], lower[0], upper[1], lower[1]}, {right[0], right[1]});
  }
}

/// Panels of a band.
struct slice {
  u32 first;
  u32 steps_end;  ///< Where the main loop stops.
  u32 end;

  template <u32 StepPanels>
  WARPPACK_DEVICE static slice of(const product_job& job, u32 number) {
    const u32 columns = job.weights.columns;
    const u32 first = number * job.slice_panels;
    const u32 end = lesser(first + job.slice_panels, job.weights.panels_across());
    if (!is_aligned(job.input, 16) || columns % pack::run_values != 0) return {first, first, end};
    return {first, lesser(end, columns / (StepPanels * pack::panel_columns) * StepPanels), end};
  }
};

/// The row of the input that a lane reads for a group. Past the last, it repeats that.
WARPPACK_DEVICE const u16* input_row(const product_job& job, u32 group) {
  const u32 row = lesser(group * group_rows + simt::warp{}.lane() / 4, job.batch - 1);
  return job.input + u64{row} * job.weights.columns;
}

/// For input at any alignment, and a panel that may pass its last column.
template <form Form, u32 Groups>
WARPPACK_DEVICE void add_any_panel(const product_job& job, const pack::share& weights, u32 panel,
                                   u32 first_group, sum_share (&sums)[Groups]) {
  const u32 columns = job.weights.columns;
  // The sums rotate through the first, since registers cannot be indexed.
  WARPPACK_NO_UNROLL
  for (u32 group = first_group; group < first_group + Groups; ++group) {
    input_share input;
    WARPPACK_UNROLL
    for (u32 half = 0; half < 2; ++half) {
      const u32 column = lesser(
          panel * pack::panel_columns + pack::run_column(simt::warp{}.lane(), 2 * half), columns);
      load_clipped_run(input_row(job, group) + column, columns - column, input.halves[half].at);
    }
    sum_share own = sums[0];
    add_panel<Form>(own, weights, input);
    WARPPACK_UNROLL
    for (u32 i = 0; i + 1 < Groups; ++i) sums[i] = sums[i + 1];
    sums[Groups - 1] = own;
  }
}

template <form Form, u32 Bands, u32 Groups>
WARPPACK_DEVICE void add_the_rest(const product_job& job, band_index<Bands>& index, slice panels,
                                  bool skipped_steps, u32 first_group,
                                  sum_share (&sums)[Bands][Groups]) {
  const packed_matrix& matrix = job.weights;
  WARPPACK_NO_UNROLL
  for (u32 panel = skipped_steps ? panels.first : panels.steps_end; panel < panels.end; ++panel) {
    const tile_stack<Bands> tiles = index.tiles_with(matrix, panel);
    if (tiles.is_packed() && panel < panels.steps_end) continue;
    WARPPACK_UNROLL
    for (u32 b = 0; b < Bands; ++b) {
      const pack::share weights =
          read_panel<Form>(matrix, index.band(matrix, b), tiles.at[b], panel);
      add_any_panel<Form>(job, weights, panel, first_group, sums[b]);
    }
  }
}

/// Adds the bias to a lane's sums, rounds them and stores those that lie in the output.
WARPPACK_DEVICE void finish(const product_job& job, form kind, u32 band, u32 group,
                            const sum_share& sums) {
  const u32 lane = simt::warp{}.lane();
  WARPPACK_UNROLL
  for (u32 i = 0; i < 4; ++i) {
    const u32 row = band * pack::band_rows + lane / 4 + i / 2 * 8;
    const u32 batch_row = group * group_rows + lane % 4 * 2 + i % 2;
    if (row >= job.weights.rows || batch_row >= job.batch) continue;
    const auto as = [&]<class Format>(Format) {
      return Format::narrow(sums.at[i] + (job.bias == nullptr ? 0 : Format::widen(job.bias[row])));
    };
    job.output[u64{batch_row} * job.weights.rows + row] =
        kind == form::bf16 ? as(codecs::cast::bf16_format{}) : as(codecs::cast::f16_format{});
  }
}

/// Adds up the slices' sums in their order, so that a result is repeatable.
WARPPACK_DEVICE sum_share total_of(const sum_share* first, u32 stride, u32 slices) {
  sum_share total{};
  WARPPACK_UNROLL_BY(8)
  for (u32 number = 0; number < slices; ++number) {
    const sum_share own = first[number * stride];
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) total.at[i] += own.at[i];
  }
  return total;
}

}  // namespace warppack::linear
