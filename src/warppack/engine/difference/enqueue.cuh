// The launches of a difference, on a stream or on the tests' fibers.
#pragma once

#include <algorithm>
#include <span>

#include "warppack/core/error.hpp"
#include "warppack/engine/difference/decode_kernels.cuh"
#include "warppack/engine/difference/encode_kernels.cuh"
#include "warppack/engine/difference/survey_kernel.cuh"

namespace warppack::engine::difference {

/// An empty array gets a block too, for its header.
template <class Kernel, class Queue, class Job>
void launch_over_tiles(Queue& queue, const Job& job, u32 most_blocks = ~0U) {
  const u64 blocks = std::clamp<u64>(job.frame.tiling.tile_count, 1, most_blocks);
  queue.template launch<Kernel>(
      {static_cast<u32>(blocks), strands, sizeof(typename Kernel::storage)}, job);
}

/// Calls `work.operator()<Word, Known>()`.
template <class Work>
void with_kernels_for(dtype type, const void* frame, const void* base, const void* values,
                      const Work& work) {
  with_word_of(type, [&]<class Word>(Word) {
    if (is_aligned(frame, 16) && is_aligned(base, 16) && is_aligned(values, 16)) {
      work.template operator()<Word, simt::alignment::natural>();
    } else {
      work.template operator()<Word, simt::alignment::unknown>();
    }
  });
}

template <class State>
State* state_in(std::span<std::byte> workspace, u64 bytes) {
  if (workspace.size() < bytes) {
    throw error(error_kind::usage, "a workspace of ", workspace.size(),
                " bytes is too small for this difference");
  }
  return reinterpret_cast<State*>(workspace.data());
}

template <class Queue>
void enqueue_encode(Queue& queue, const frame_plan& frame, const encode_buffers& buffers,
                    const std::byte* base, compress_result* result,
                    std::span<std::byte> workspace) {
  auto* const state = state_in<encode_state>(workspace, encode_workspace_bytes(frame));
  const encode_job job{buffers, base, result, state, reinterpret_cast<u64*>(state + 1), frame};
  with_kernels_for(frame.type, buffers.frame, base, buffers.values,
                   [&]<class Word, simt::alignment Known>() {
                     using surveyor = survey_kernel<Word>;
                     queue.template launch<surveyor>(
                         {1, surveyor::max_threads, sizeof(typename surveyor::storage)}, job);
                     using encoder = encode_kernel<Word, Known>;
                     launch_over_tiles<encoder>(
                         queue, job, encoder::min_blocks * queue.limits().multiprocessors);
                   });
  queue.template launch<header_kernel>({1, simt::warp_size, 0}, job);
}

template <class Queue>
void enqueue_decode(Queue& queue, const frame_plan& frame, const decode_buffers& buffers,
                    const std::byte* base, status* outcome, std::span<std::byte> workspace) {
  const decode_job job{buffers, base, outcome,
                       state_in<decode_state>(workspace, decode_workspace_bytes), frame};
  queue.zero(job.state, sizeof *job.state);
  queue.zero(outcome, sizeof *outcome);
  with_kernels_for(frame.type, buffers.frame, base, buffers.values,
                   [&]<class Word, simt::alignment Known>() {
                     if (base != buffers.values) {
                       return launch_over_tiles<apply_kernel<Word, Known, false>>(queue, job);
                     }
                     launch_over_tiles<check_kernel<Word, Known>>(queue, job);
                     launch_over_tiles<apply_kernel<Word, Known, true>>(queue, job);
                   });
}

}  // namespace warppack::engine::difference
