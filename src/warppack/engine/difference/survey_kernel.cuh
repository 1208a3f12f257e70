// The first launch of making a difference: one block chooses the model.
#pragma once

#include "warppack/engine/difference/jobs.cuh"
#include "warppack/engine/difference/strand.cuh"
#include "warppack/engine/difference/survey.hpp"

namespace warppack::engine::difference {

/// It also clears the workspace, which spares a memset.
template <class Word>
struct survey_kernel {
  using job_type = encode_job;
  using pricer = model_pricer<Word>;
  static constexpr u32 max_threads = 1024;
  static constexpr u32 min_blocks = 1;

  /// The last four only grow from zero, so what is to be least is inverted.
  struct storage {
    survey counted;
    u32 not_first_level;
    u32 end_level;
    u32 not_threshold_bid;
    u32 not_code_bid;
  };

  WARPPACK_DEVICE static void run(const encode_job& job) {
    const simt::block block;
    const u32 thread = block.thread();
    auto& shared = shared_as<storage>(block);
    if (thread < sizeof shared / 4) reinterpret_cast<u32*>(&shared)[thread] = 0;
    if (thread == 0) *job.state = {};
    for (u64 tile = thread; tile < job.frame.tiling.tile_count; tile += max_threads)
      job.progress[tile] = 0;
    block.sync();
    const sample taken(job.frame.tiling.elements * sizeof(Word));
    count(block, job, taken, shared.counted);
    block.sync();
    if (thread < survey::levels && shared.counted.elements[thread] != 0) {
      simt::atomic_max(&shared.not_first_level, ~thread);
      simt::atomic_max(&shared.end_level, thread + 1);
    }
    block.sync();
    const pricer prices{shared.counted, taken.pieces * geometry<Word>::in_piece,
                        ~shared.not_first_level, shared.end_level};
    if (thread < pricer::thresholds) {
      simt::atomic_max(&shared.not_threshold_bid, ~prices.bid_for_threshold(thread));
    } else if (const u32 code = max_threads - 1 - thread; code < pricer::codes) {
      simt::atomic_max(&shared.not_code_bid, ~prices.bid_for_code(code));
    }
    block.sync();
    if (thread != 0) return;
    store_le(job.table(),
             format::difference_table{
                 {}, pricer::model_of(~shared.not_threshold_bid, ~shared.not_code_bid), {}});
  }

  WARPPACK_DEVICE static void count(simt::block block, const encode_job& job, sample taken,
                                    survey& counted) {
    constexpr u32 each = sample::most_pieces / max_threads;
    piece pairs[each][2] = {};  // Zeros that stay zero count for nothing.
    WARPPACK_UNROLL
    for (u32 i = 0; i < each; ++i) {
      if (const u32 number = i * max_threads + block.thread(); number < taken.pieces) {
        const u64 at = taken.offset_of(number);
        pairs[i][0] = simt::load<4, simt::alignment::unknown>(job.base + at);
        pairs[i][1] = simt::load<4, simt::alignment::unknown>(job.buffers.values + at);
      }
    }
    const u32 mantissa = mantissa_bits(job.frame.type);
    WARPPACK_UNROLL
    for (const auto& pair : pairs) {
      WARPPACK_UNROLL
      for (u32 i = 0; i < geometry<Word>::in_piece; ++i) {
        counted.count(mantissa, element_of<Word>(pair[0].at, i), element_of<Word>(pair[1].at, i),
                      [](u32& counter, u32 amount) { simt::atomic_add(&counter, amount); });
      }
    }
  }
};

}  // namespace warppack::engine::difference
