// Users' kernels with two flows each, for fibers and a GPU alike.
#pragma once

#include "gather/flow_jobs.hpp"
#include "warppack/gather/flow.cuh"
#include "warppack/gather/frame_flow.cuh"

namespace warppack::test {

/// Gathers each round's tiles into one buffer while those of the round before leave the other.
template <class Pixel, class Source, class Trigger>
WARPPACK_DEVICE void ferry(const ferry_terms& terms, Source& in, const cuda::flow_ref<Pixel>& to,
                           Trigger trigger) {
  const simt::block block;
  Pixel* const buffers = in.buffer();
  cuda::flow_handle<Pixel> out(to, buffers, terms.buffer_pixels);
  const u32 stride = block.grid_size() * terms.per_round;
  const auto count_from = [&](u32 first) { return lesser(terms.per_round, terms.count - first); };
  const auto fetch = [&](u32 first, u32 side) {
    if (first >= terms.count) return;
    in.switch_buffer(buffers + side * terms.buffer_pixels);
    in.update_tiles(terms.from + first, count_from(first));
    trigger(first);
  };
  fetch(block.index() * terms.per_round, 0);
  for (u32 first = block.index() * terms.per_round, side = 0; first < terms.count;
       first += stride, side ^= 1) {
    in.sync();
    fetch(first + stride, side ^ 1);
    out.switch_buffer(buffers + side * terms.buffer_pixels);
    out.update_tiles(terms.to + first, count_from(first));
    out.trigger();
  }
  const cuda::flow_outcome outcomes[2] = {in.close(), out.close()};
  if (terms.triggers_after_closing) in.trigger();
  if (block.thread() == 0) {
    terms.outcomes[block.index()] = outcomes[1].ok() ? in.outcome() : outcomes[1];
  }
}

template <class Pixel>
struct ferry_kernel {
  using job_type = ferry_job<Pixel>;
  static constexpr u32 max_threads = 256;
  static constexpr u32 min_blocks = 1;

  WARPPACK_DEVICE static void run(const job_type& job) {
    Pixel* const shared = reinterpret_cast<Pixel*>(simt::block{}.shared_memory());
    cuda::flow_handle<Pixel> in(job.in, job.other_buffer != nullptr ? job.other_buffer : shared,
                                job.terms.buffer_pixels);
    switch (job.resets) {
      case reset_kind::none: break;
      case reset_kind::base: in.reset(job.base); break;
      case reset_kind::pitched: in.reset(job.base, job.pitched); break;
      case reset_kind::planar: in.reset(job.base, &job.planar); break;
      case reset_kind::surface: in.reset(job.surface); break;
    }
    ferry(job.terms, in, job.out, [&](u32) { in.trigger(); });
  }
};

struct frame_ferry_kernel {
  using job_type = frame_ferry_job;
  static constexpr u32 max_threads = cuda::frame_view::threads;
  static constexpr u32 min_blocks = 1;

  WARPPACK_DEVICE static void run(const job_type& job) {
    std::byte* const scratch = simt::block{}.shared_memory();
    cuda::frame_flow_handle<u32> in(job.in,
                                    reinterpret_cast<u32*>(scratch + job.in.source.shared_bytes),
                                    job.terms.buffer_pixels, scratch);
    ferry(job.terms, in, job.out, [&](u32 first) { in.trigger(job.faults + first); });
  }
};

}  // namespace warppack::test
