// The launch before the encoding one. It runs the trials on each region's samples and advises the
// regions, or else surveys the tiles for shared tables. Both take the whole interpreter, and so
// share a kernel.
#pragma once

#include "warppack/engine/adviser.hpp"
#include "warppack/engine/cuda/kernels/table_kernels.cuh"

namespace warppack::engine::cuda {

struct survey_kernel {
  using job_type = encode_job;
  static constexpr u32 max_threads = codecs::max_warps * simt::warp_size;
  static constexpr u32 min_blocks = interpreter::encoding_blocks;

  WARPPACK_DEVICE static void run(const encode_job& job) {
    const simt::block block;
    auto& state = *reinterpret_cast<tile_state*>(block.shared_memory());
    if (job.regions == nullptr) return survey_tiles(block, job, state);
    const frame_plan& frame = job.frame;
    const u64 regions = region_count(frame);
    const u64 trials = regions * simt::popcount(trials_of(frame));
    for (;;) {
      if (block.thread() == 0) state.ticket = simt::atomic_add(job.next_ticket, 1);
      block.sync();
      const u64 ticket = simt::warp{}.shuffle(state.ticket, 0);
      // Whatever a ticket's work waits for is in a running block by the time that it is drawn.
      if (ticket == trials) advise_regions(block, job, state);
      if (ticket >= trials) return;
      const trial own{ticket % regions, number_in_turn(frame, static_cast<u32>(ticket / regions))};
      region& place = job.regions[own.region];
      const bool runs = !contains(later_trials(frame), own.number) ||
                        is_worth_running(frame, own.number,
                                         wait_for(trials_of(frame) & ~later_trials(frame), place));
      u32 size = frame.largest_tile_bytes;
      if (runs) {
        if (block.thread() == 0) own.find_sample(frame, state.box);
        block.sync();
        size = interpreter::run_trial(block, job, state, own);
      }
      if (block.thread() == 0) simt::atomic_store(&place.sizes[own.number], size);
      block.sync();
    }
  }

 private:
  /// The last pipelines take longest, and so start first. The later trials come after all.
  WARPPACK_DEVICE static u32 number_in_turn(const frame_plan& frame, u32 turn) {
    u32 left = (trials_of(frame) & ~later_trials(frame)) << 16 | later_trials(frame);
    WARPPACK_NO_UNROLL
    for (; turn != 0; --turn) left -= 1U << (bit_length(left) - 1);
    return (bit_length(left) - 1) % 16;
  }

  /// A size is all that passes between blocks, so relaxed atomics suffice. Lanes spin together.
  WARPPACK_DEVICE static trial_sizes wait_for(u32 wanted, const region& own) {
    for (;; simt::wait_a_moment()) {
      trial_sizes sizes;
      u32 missing = 0;
      for_each_pipeline([&](u32 number) {
        sizes.of[number] = static_cast<u32>(simt::atomic_load(&own.sizes[number]));
      });
      for_each_pipeline(
          [&](u32 number) { missing |= (sizes.of[number] == 0 ? 1U : 0U) << number; });
      if (simt::warp{}.ballot((missing & wanted) != 0) == 0) return sizes;
    }
  }

  WARPPACK_DEVICE static void advise_regions(simt::block block, const encode_job& job,
                                             tile_state& state) {
    const frame_plan& frame = job.frame;
    const adviser advising(frame, job.regions);
    const u64 regions = region_count(frame);
    for (u64 first = 0; first < regions; first += block.size()) {
      const u64 at = lesser(first + block.thread(), regions - 1);
      const trial_sizes sizes = wait_for(trials_of(frame), job.regions[at]);
      if (at == first + block.thread()) advising.set_costs(at, sizes);
    }
    block.sync();
    tier_costs sums;
    for (u64 at = block.thread(); at < regions; at += block.size()) advising.add_to(sums, at);
    WARPPACK_UNROLL
    for (u64& sum : sums.of) {
      sum = simt::wide_sum(block, state.sums, sum);
      block.sync();
    }
    const u32 tier = advising.choose_tier(sums);
    for (u64 at = block.thread(); at < regions; at += block.size()) advising.advise(at, tier);
    if (block.thread() == 0) *job.chosen_tier = tier;
  }
};

}  // namespace warppack::engine::cuda
