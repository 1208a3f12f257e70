#pragma once

#include "warppack/core/error.hpp"
#include "warppack/engine/cuda/light/kernel.cuh"

namespace warppack::bench {

struct chained_job {
  engine::cuda::light_frame frame;
  std::byte* values;  ///< Also holds what passes between launches. Aligned to 16, and padded.
  status* outcome;
  u32 step;  ///< 0 for each chain's source.
};

struct chained_kernel {
  using job_type = chained_job;
  static constexpr u32 max_threads = engine::cuda::light_kernel<u32>::max_threads;
  static constexpr u32 min_blocks = engine::cuda::light_kernel<u32>::min_blocks;

  WARPPACK_DEVICE static void run(const chained_job& job) {
    using namespace engine::cuda;
    const warp_share<u32> own;
    if (own.task >= job.frame.tile_count) return;
    auto& scratch = *reinterpret_cast<light_scratch<u32>*>(own.memory);
    light_tile<u32> tile(job.frame, job.frame, own.task, scratch);
    const codecs::light::elements to{job.values + 4 * own.task * job.frame.tile_elements,
                                     tile.elements(), 4};
    bool sound = tile.is_plain();
    if (sound && job.step <= scratch.links[0].to_source) {
      const u32 stage = scratch.links[0].to_source - job.step;
      for (u32 group = 0; group < to.groups(); ++group) {
        light_values<u32> values;
        if (job.step == 0) {
          sound &= run_source<tables::one_page>({}, scratch, stage, group, values);
          tile.keep_pace({}, group);
        } else {
          tile.crew().load(values, to, group);
          sound &= run_transform<tables::one_page>({}, scratch, stage, group, values);
        }
        store_group(tile.crew(), values, {to.start_of(group), to.count_in(group), 4});
      }
    }
    const fault found = tile.finish();
    if (found != fault::none || !sound) {
      const fault cause = found == fault::none ? fault::tile_malformed : found;
      simt::atomic_max(&job.outcome->word, status::of_tile(cause, own.task).word);
    }
  }
};

template <class Queue>
void enqueue_chained(Queue& queue, const frame_plan& plan, std::span<const std::byte> frame,
                     std::byte* values, status* outcome) {
  const auto light = engine::cuda::as_light_frame(plan, frame);
  if (!light || size_of(plan.type) != 4)
    throw error(error_kind::usage, "the frame cannot be chained");
  chained_job job{*light, values, outcome, 0};
  u32 steps = 0;
  for (u32 index = 0; index < light->plan_count; ++index) {
    steps = greater(steps, light->operations[light->plans[index].values_at].link.to_source + 1U);
  }
  for (; job.step < steps; ++job.step, job.frame.checksums = false) {
    queue.template launch<chained_kernel>(engine::cuda::light_shape(light->tile_count, 4), job);
  }
}

}  // namespace warppack::bench
