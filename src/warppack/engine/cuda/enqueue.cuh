// Turns a call into launches. `Queue` is a CUDA stream, or the tests' fibers; it has `limits()`,
// `zero(memory, bytes)` and `launch<Kernel>(shape, job)`.
#pragma once

#include "warppack/core/error.hpp"
#include "warppack/engine/cuda/coders/with_coder.cuh"
#include "warppack/engine/cuda/kernels/bound_kernels.cuh"
#include "warppack/engine/cuda/kernels/decode_kernel.cuh"
#include "warppack/engine/cuda/kernels/encode_kernel.cuh"
#include "warppack/engine/cuda/kernels/image_kernel.cuh"
#include "warppack/engine/cuda/kernels/survey_kernel.cuh"
#include "warppack/engine/cuda/mixed/kernel.cuh"
#include "warppack/engine/cuda/route/workspace.hpp"

namespace warppack::engine::cuda {

template <class Coder>
struct encoding {
  using kernel = encode_kernel<Coder>;
};

template <class... Parts>
struct encoding<run_coder<Parts...>> {
  using kernel = image_kernel<run_coder<Parts...>>;
};

/// Throws a usage error if `workspace` is too small even for one block.
template <class Routes>
void fit(Routes& wanted, std::span<std::byte> workspace) {
  wanted.shrink_to(workspace.size());
  if (wanted.workspace_bytes() > workspace.size()) {
    throw error(error_kind::usage, "the workspace has ", workspace.size(),
                " aligned bytes, and this call needs at least ", wanted.workspace_bytes());
  }
}

template <class Queue>
void launch_encoder(Queue& queue, const route& found, const encode_job& job) {
  const auto launch = [&]<class Coder>(Coder) {
    if constexpr (Coder::encoding_blocks != 0)
      queue.template launch<typename encoding<Coder>::kernel>(found.shape, job);
  };
  if (found.kernel.kind == kernel_class::matching) return launch(matching_interpreter{});
  if (found.kernel.kind != kernel_class::light) return with_coder(found.kernel, launch);
  with_word(found.kernel, [&]<class Word>(Word) { launch(segment_coder<light_codecs<Word>>{}); });
}

/// `workspace` is aligned to 16.
template <class Queue>
void enqueue_encode(Queue& queue, const frame_plan& frame, const encode_buffers& buffers,
                    compress_result* result, std::span<std::byte> workspace) {
  encode_routes routes(frame, request_for(task::encode, buffers), queue.limits());
  fit(routes, workspace);
  auto& words = *reinterpret_cast<encode_words*>(workspace.data());
  auto* const regions = reinterpret_cast<region*>(&words + 1);
  auto* const progress = reinterpret_cast<u64*>(regions + region_count(frame));
  u64* const counters = progress + frame.tiling.tile_count;
  std::byte* const arenas = workspace.data() + routes.zeroed_bytes;
  const auto job_for = [&](const route& found, u64& next_ticket, u32 tier) {
    return encode_job{found.plan,
                      buffers,
                      result,
                      {arenas, found.arena_bytes},
                      &next_ticket,
                      progress,
                      counters,
                      region_count(frame) != 0 ? regions : nullptr,
                      &words.tier,
                      tier,
                      found.parking_bytes};
  };
  queue.zero(workspace.data(), routes.zeroed_bytes);
  if (frame.has_bound)
    enqueue_bound(queue, frame, buffers, frame.finds_range ? words.range : nullptr);
  if (routes.survey) {
    const encode_job job = job_for(*routes.survey, words.next_trial, 0);
    queue.template launch<survey_kernel>(routes.survey->shape, job);
    if (frame.counters != 0) {
      queue.template launch<make_tables_kernel>(
          {frame.operation_count, make_tables_kernel::max_threads, 0}, job);
    }
  }
  for (u32 tier = 0; tier < routes.tiers.size(); ++tier)
    launch_encoder(queue, routes.tiers[tier], job_for(routes.tiers[tier], words.next_tile, tier));
}

template <class Queue>
void enqueue_decode(Queue& queue, const frame_plan& frame, const decode_buffers& buffers,
                    status* outcome, std::span<std::byte> workspace) {
  route found = find_route(frame, request_for(task::decode, buffers), queue.limits());
  fit(found, workspace);
  queue.zero(outcome, sizeof *outcome);
  if (found.kernel.kind == kernel_class::light) {
    return with_word(found.kernel, [&]<class Word>(Word) {
      queue.template launch<light_kernel<Word>>(found.shape, {shorten(frame), buffers, outcome});
    });
  }
  const arena_place arena{workspace.data(), found.arena_bytes};
  if (found.kernel.kind == kernel_class::mixed) {
    const mixed_job job{found.plan, {found.kinds, shorten(frame)}, buffers, outcome, arena};
    return with_word(found.kernel, [&]<class Word>(Word) {
      queue.template launch<mixed_kernel<Word, own_tasks>>(
          mixed_shape(found.shape, greater<u64>(frame.tiling.tile_count, 1)), job);
    });
  }
  const decode_job job{found.plan, buffers, outcome, arena};
  with_coder(found.kernel, [&]<class Coder>(Coder) {
    queue.template launch<decode_kernel<Coder>>(found.shape, job);
  });
}

}  // namespace warppack::engine::cuda
