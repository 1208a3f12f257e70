// The launches, on a stream or on the tests' fibers.
#pragma once

#include "warppack/linear/calls.hpp"
#include "warppack/linear/direct_kernel.cuh"
#include "warppack/linear/staged_kernel.cuh"
#include "warppack/linear/unpack_kernel.cuh"

namespace warppack::linear {

/// Calls `work.operator()<Form>()`.
template <class Work>
void with_form(form kind, const Work& work) {
  if (kind == form::bf16) return work.template operator()<form::bf16>();
  if (kind == form::f16) return work.template operator()<form::f16>();
  work.template operator()<form::short_f16>();
}

template <form Form, kernel_shape Shape, class Queue>
void launch_if_direct(Queue& queue, const product_call& call) {
  if (call.shape != Shape) return;
  using kernel = direct_kernel<Form, Shape>;
  const u32 warps = call.job.slices;
  queue.template launch<kernel>(
      {call.blocks, warps * simt::warp_size, warps * kernel::warp_sums * u32{sizeof(sum_share)}},
      call.job);
}

template <form Form, class Queue>
void launch_staged(Queue& queue, const product_call& call) {
  using kernel = staged_kernel<Form>;
  queue.template launch<kernel>(
      {call.blocks, kernel::max_threads, sizeof(typename kernel::storage)}, call.job);
  if (call.job.slices == 1) return;
  constexpr u32 threads = total_kernel::max_threads;
  queue.template launch<total_kernel>(
      {ceil_div(partial_sums_of_slice(call.job), threads), threads, 0}, call.job);
}

template <class Queue>
void enqueue(Queue& queue, const product_call& call) {
  if (call.blocks == 0) return;
  with_form(call.job.weights.kind, [&]<form Form>() {
    if (call.shape == staged) return launch_staged<Form>(queue, call);
    launch_if_direct<Form, one_group>(queue, call);
    launch_if_direct<Form, two_groups>(queue, call);
    launch_if_direct<Form, four_groups>(queue, call);
    launch_if_direct<Form, two_bands>(queue, call);
  });
}

template <class Queue>
void enqueue(Queue& queue, const unpack_job& job) {
  if (job.rows == 0) return;
  with_form(job.weights.kind, [&]<form Form>() {
    using kernel = unpack_kernel<Form>;
    const u32 panels = ceil_div(job.rows, pack::band_rows) * job.weights.panels_across();
    queue.template launch<kernel>({ceil_div(panels, kernel::warps), kernel::max_threads, 0}, job);
  });
}

}  // namespace warppack::linear
