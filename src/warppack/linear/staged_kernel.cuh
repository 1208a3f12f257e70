// The product for more rows. A block takes one slice of several bands, whose warps share the input.
// While they multiply a step, the next is copied to shared memory.
#pragma once

#include "warppack/linear/product.cuh"
#include "warppack/simt/copy.cuh"

namespace warppack::linear {

/// A step's columns of the input. Rows past its last keep what they had; their sums are dropped.
struct staged_input {
  static constexpr u32 rows = staged.groups * group_rows;
  static constexpr u32 panel_runs = pack::panel_columns / pack::run_values;
  static constexpr u32 row_runs = staged.step_panels * panel_runs;

  simt::words<pack::run_words> runs[rows * row_runs];

  /// Odd rows have the halves of each panel exchanged, so that eight lanes meet all banks.
  WARPPACK_DEVICE static u32 place_of(u32 row, u32 run) {
    return row * row_runs + (run ^ row % 2 * (panel_runs / 2));
  }

  WARPPACK_DEVICE input_share share(u32 group, u32 panel) const {
    const u32 lane = simt::warp{}.lane();
    const auto* const first = runs + group * group_rows * row_runs + panel * panel_runs;
    return {{first[place_of(lane / 4, lane % 4)],
             first[place_of(lane / 4, lane % 4 + panel_runs / 2)]}};
  }
};

/// A thread's part in copying the input, step after step.
template <u32 Threads>
class input_feed {
 public:
  WARPPACK_DEVICE input_feed(const product_job& job, u32 first_group, u32 first_panel) {
    const u32 row = simt::block{}.thread() / staged_input::row_runs;
    const u32 run = simt::block{}.thread() % staged_input::row_runs;
    const u32 first_row = first_group * group_rows;
    const u32 rows = lesser(staged_input::rows, job.batch - first_row);
    from_ = job.input + u64{first_row + lesser(row, rows - 1)} * job.weights.columns +
            first_panel * pack::panel_columns + run * pack::run_values;
    stride_ = round_rows * job.weights.columns;
    // The compiler would rather work these out again in every step.
    place_ = simt::opaque(staged_input::place_of(row, run));
    rounds_ = simt::opaque((rows + round_rows - 1 - row) / round_rows);
  }

  WARPPACK_DEVICE void request(staged_input& to) {
    WARPPACK_UNROLL
    for (u32 i = 0; i < staged_input::rows / round_rows; ++i) {
      if (i >= rounds_) continue;
      simt::copy_16_async(reinterpret_cast<std::byte*>(to.runs + place_ + i * Threads),
                          reinterpret_cast<const std::byte*>(from_ + u64{i} * stride_));
    }
    from_ += staged.step_panels * pack::panel_columns;
  }

 private:
  static constexpr u32 round_rows = Threads / staged_input::row_runs;

  const u16* from_;
  u32 stride_;
  u32 place_;
  u32 rounds_;
};

/// Like `packed_panels`, for a warp's part of shared memory.
template <form Form>
class staged_panels {
 public:
  WARPPACK_DEVICE void request(const packed_matrix& matrix, stored_tile tile, u32 first_panel) {
    const u32 own = 16 * simt::warp{}.lane();
    const u32 shift = shift_of(matrix, tile);
    const std::byte* const from = start_of_panel<Form>(matrix, tile, first_panel);
    WARPPACK_UNROLL
    for (u32 at = 0; at < sizeof panels_; at += 16 * simt::warp_size) {
      const bool is_inner = at > 0 && at + 16 * simt::warp_size <= step_bytes;
      if (!is_inner && own + at - shift >= step_bytes) continue;
      simt::copy_16_async(panels_ + own + at, from + own + at - shift);
    }
    if (own > 4 * lesser(tile.miss_room(), simt::warp_size)) return;
    const u32 at = own == 0 ? section_at : tile.misses_at() + own - pack::band_rows;
    simt::copy_16_async(bases_and_misses_ + own, tile.start(matrix) + at);
  }

  WARPPACK_DEVICE pack::share take(const packed_matrix& matrix, stored_tile tile, u32 first_panel,
                                   u32 i) const {
    const u32 lane = simt::warp{}.lane();
    const std::byte* const panel = panels_ + shift_of(matrix, tile) + i * pack::panel_bytes(Form);
    const auto* const misses = reinterpret_cast<const u32*>(bases_and_misses_ + pack::band_rows);
    return restore<Form>(matrix, tile, first_panel + i,
                         load_share<Form, simt::space::shared>(panel),
                         pack::share_bases::read(bases_and_misses_, lane),
                         {lane < tile.miss_room() ? misses[lane] : 0});
  }

 private:
  static constexpr u32 line_bytes = 128;
  static constexpr u32 step_bytes = staged.step_panels * pack::panel_bytes(Form);

  /// Panels keep their place within a cache line, or each copy would write in several turns.
  WARPPACK_DEVICE static u32 shift_of(const packed_matrix& matrix, stored_tile tile) {
    return simt::misalignment(tile.start(matrix) + panels_at, line_bytes);
  }

  alignas(16) std::byte panels_[step_bytes + line_bytes];
  alignas(16) std::byte bases_and_misses_[2 * line_bytes];
};

WARPPACK_HOST_DEVICE u32 partial_sums_of_slice(const product_job& job) {
  return job.weights.bands() * job.groups() * pack::panel_shares;
}

template <form Form>
struct staged_kernel {
  using job_type = product_job;
  static constexpr u32 max_threads = staged.bands * simt::warp_size;
  static constexpr u32 min_blocks = resident_warps / staged.bands;

  /// Steps take turns at the two of each.
  struct storage {
    staged_input input[2];
    staged_panels<Form> weights[staged.bands][2];
  };

  WARPPACK_DEVICE static void run(const product_job& job) {
    const simt::block block;
    const u32 first_group = block.index() % job.passes * staged.groups;
    const u32 number = block.index() / job.passes % job.slices;
    const u32 in_block = simt::warp_index(block);
    // A warp with a band past the last only helps to copy the input.
    const u32 band = in_block < job.block_bands
                         ? block.index() / job.passes / job.slices * job.block_bands + in_block
                         : job.weights.bands();
    const slice panels = slice::of<staged.step_panels>(job, number);
    simt::let_next_launch_start();
    warm_up(job.weights, band, panels.first);
    simt::wait_for_earlier_launches();

    sum_share sums[1][staged.groups] = {};
    add_slice(job, band, first_group, panels, sums);

    WARPPACK_UNROLL
    for (u32 i = 0; i < staged.groups; ++i) {
      const u32 group = first_group + i;
      if (band >= job.weights.bands() || group >= job.groups()) continue;
      if (job.slices == 1) {
        finish(job, Form, band, group, sums[0][i]);
        continue;
      }
      const u32 own = (band * job.groups() + group) * simt::warp_size + simt::warp{}.lane();
      job.partial_sums[number * partial_sums_of_slice(job) + own] = sums[0][i];
    }
  }

 private:
  WARPPACK_DEVICE static void add_slice(const product_job& job, u32 band, u32 first_group,
                                        slice panels, sum_share (&sums)[1][staged.groups]) {
    const simt::block block;
    const packed_matrix& matrix = job.weights;
    auto& shared = *reinterpret_cast<storage*>(block.shared_memory());
    auto& own = shared.weights[simt::warp_index(block)];
    input_feed<max_threads> feed(job, first_group, panels.first);
    band_index<1> index(matrix, band, panels.first);
    const bool has_band = band < matrix.bands();
    stored_tile next{};
    const auto request = [&](u32 first, u32 turn) {
      if (first >= panels.steps_end) return;
      next = index.tiles_with(matrix, first).at[0];
      if (has_band && next.is_packed()) own[turn].request(matrix, next, first);
      feed.request(shared.input[turn]);
    };

    request(panels.first, 0);
    bool skipped_steps = false;
    WARPPACK_NO_UNROLL
    for (u32 first = panels.first, turn = 0; first < panels.steps_end;
         first += staged.step_panels, turn ^= 1) {
      const stored_tile tile = next;
      simt::wait_for_copies();
      block.sync();  // This step has arrived, and nobody still reads the last one.
      request(first + staged.step_panels, turn ^ 1);
      if (!has_band || !tile.is_packed()) {
        skipped_steps = true;
        continue;
      }
      WARPPACK_UNROLL
      for (u32 i = 0; i < staged.step_panels; ++i) {
        const pack::share weights = own[turn].take(matrix, tile, first, i);
        WARPPACK_UNROLL
        for (u32 g = 0; g < staged.groups; ++g) {
          add_panel<Form>(sums[0][g], weights, shared.input[turn].share(g, i));
        }
      }
    }
    if (has_band) add_the_rest<Form>(job, index, panels, skipped_steps, first_group, sums);
  }
};

/// Follows `staged_kernel` if there are several slices. A warp takes a band's sums for a group.
struct total_kernel {
  using job_type = product_job;
  static constexpr u32 max_threads = 256;
  static constexpr u32 min_blocks = 4;

  WARPPACK_DEVICE static void run(const product_job& job) {
    const simt::block block;
    simt::let_next_launch_start();
    simt::wait_for_earlier_launches();
    const u32 own = block.index() * max_threads + block.thread();
    if (own >= partial_sums_of_slice(job)) return;
    const u32 part = own / simt::warp_size;
    finish(job, job.weights.kind, part / job.groups(), part % job.groups(),
           total_of(job.partial_sums + own, partial_sums_of_slice(job), job.slices));
  }
};

}  // namespace warppack::linear
