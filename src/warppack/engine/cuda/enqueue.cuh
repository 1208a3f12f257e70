// Turns a call into launches. `Queue` is a CUDA stream, or the tests' fibers; it has `limits()`,
// `zero(memory, bytes)` and `launch<Kernel>(shape, job)`.
#pragma once

#include "warppack/core/error.hpp"
#include "warppack/engine/cuda/coders/fused_ans.cuh"
#include "warppack/engine/cuda/coders/fused_large.cuh"
#include "warppack/engine/cuda/coders/fused_narrow.cuh"
#include "warppack/engine/cuda/kernels/bound_kernels.cuh"
#include "warppack/engine/cuda/kernels/decode_kernel.cuh"
#include "warppack/engine/cuda/kernels/encode_kernel.cuh"
#include "warppack/engine/cuda/kernels/planes_kernel.cuh"
#include "warppack/engine/cuda/kernels/table_kernels.cuh"
#include "warppack/engine/cuda/light/kernel.cuh"
#include "warppack/engine/cuda/route/route.hpp"

namespace warppack::engine::cuda {

template <template <class> class Kernel, template <class> class Coder, class Queue, class Job>
void launch_field(Queue& queue, const schedule& chosen, const Job& job) {
  if (job.frame.type == dtype::f64) {
    return queue.template launch<Kernel<Coder<u64>>>(chosen.shape, job);
  }
  queue.template launch<Kernel<Coder<u32>>>(chosen.shape, job);
}

template <template <class> class Kernel, class Queue, class Job>
void launch_class(Queue& queue, const schedule& chosen, const Job& job) {
  const auto launch_fused = [&]<class Unit>(Unit) {
    switch (fastest_access(job.frame, job.buffers.values, job.buffers.frame)) {
      case access_kind::linear:
        return queue.template launch<Kernel<fused_ans<Unit, linear_access>>>(chosen.shape, job);
      case access_kind::pitched:
        return queue.template launch<Kernel<fused_ans<Unit, pitched_access>>>(chosen.shape, job);
      case access_kind::general:
        return queue.template launch<Kernel<fused_ans<Unit, general_access>>>(chosen.shape, job);
    }
  };
  switch (chosen.kernel) {
    case kernel_class::interpreter:
      return queue.template launch<Kernel<interpreter>>(chosen.shape, job);
    case kernel_class::light_interpreter:
      if constexpr (std::is_same_v<Job, encode_job>) {
        if (size_of(job.frame.type) == 8) {
          return queue.template launch<Kernel<basic_interpreter<light_codecs<u64>>>>(chosen.shape,
                                                                                     job);
        }
        queue.template launch<Kernel<basic_interpreter<light_codecs<u32>>>>(chosen.shape, job);
      }
      return;
    case kernel_class::ans: return launch_fused(whole_bytes{});
    case kernel_class::float_split_ans:
      return codecs::float_split::with_unit(job.frame.type, launch_fused);
    case kernel_class::field_planes:
      if constexpr (std::is_same_v<Job, encode_job>) {
        return launch_field<planes_kernel, fused_planes>(queue, chosen, job);
      } else {
        return launch_field<Kernel, fused_planes>(queue, chosen, job);
      }
    case kernel_class::field_narrow: return launch_field<Kernel, fused_narrow>(queue, chosen, job);
    case kernel_class::field_large: return launch_field<Kernel, fused_large>(queue, chosen, job);
  }
}

/// Throws a usage error if `workspace` is too small even for one block.
template <class Schedule>
Schedule fitted(Schedule wanted, std::span<std::byte> workspace) {
  wanted.shrink_to(workspace.size());
  if (wanted.workspace_bytes() > workspace.size()) {
    throw error(error_kind::usage, "the workspace has ", workspace.size(),
                " aligned bytes, and this call needs at least ", wanted.workspace_bytes());
  }
  return wanted;
}

/// `workspace` is aligned to 16.
template <class Queue>
void enqueue_encode(Queue& queue, const frame_plan& frame, const encode_buffers& buffers,
                    compress_result* result, std::span<std::byte> workspace) {
  const encode_schedule chosen = fitted(schedule_encode(frame, queue.limits()), workspace);
  auto* const words = reinterpret_cast<u64*>(workspace.data());
  std::byte* const arenas = workspace.data() + chosen.zeroed_bytes;
  u64* const counters = words + 1 + frame.tiling.tile_count;
  auto* const scores =
      region_count(frame) != 0 ? reinterpret_cast<u32*>(counters + frame.counters) : nullptr;
  encode_job job{frame, buffers, result, {}, words, words + 1, counters, scores};
  queue.zero(workspace.data(), chosen.zeroed_bytes);
  if (frame.has_bound) {
    enqueue_bound(queue, frame, buffers,
                  frame.finds_range ? reinterpret_cast<u64*>(arenas) - 2 : nullptr);
  }
  if (frame.counters != 0 || region_count(frame) != 0) {
    job.arena = place_arena(chosen.survey, arenas, frame, buffers.values);
    queue.template launch<survey_kernel>(chosen.survey.shape, job);
  }
  if (frame.counters != 0) {
    queue.template launch<make_tables_kernel>(
        {max_operations, make_tables_kernel::max_threads, frame.encode_scratch}, job);
  }
  job.arena = place_arena(chosen.encoding, arenas, frame, buffers.values);
  launch_class<encode_kernel>(queue, chosen.encoding, job);
}

template <class Queue>
void enqueue_decode(Queue& queue, const frame_plan& frame, const decode_buffers& buffers,
                    status* outcome, std::span<std::byte> workspace) {
  if (const auto light = as_light_frame(frame, {buffers.frame, buffers.frame_bytes})) {
    queue.zero(outcome, sizeof *outcome);
    const light_job job{*light, buffers.values, buffers.validity, buffers.tile_faults, outcome};
    if (size_of(frame.type) == 8) return launch_light<u64>(queue, job);
    return launch_light<u32>(queue, job);
  }
  const schedule chosen = fitted(schedule_decode(frame, queue.limits()), workspace);
  queue.zero(outcome, sizeof *outcome);
  launch_class<decode_kernel>(
      queue, chosen,
      decode_job{frame, buffers, outcome,
                 place_arena(chosen, workspace.data(), frame, buffers.values)});
}

}  // namespace warppack::engine::cuda
