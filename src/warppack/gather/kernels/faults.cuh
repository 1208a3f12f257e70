// How the gathering kernels report what went wrong.
#pragma once

#include "warppack/gather/geometry/calls.hpp"
#include "warppack/simt/machine.cuh"

namespace warppack::windowing {

template <class T>
T* data_or_null(std::span<T> given) {
  return given.empty() ? nullptr : given.data();
}

template <class Queue>
void clear_faults(Queue& queue, const gather_call& call, status* outcome) {
  queue.zero(outcome, sizeof *outcome);
  const std::span<fault> faults = call.output.window_faults;
  if (!faults.empty()) queue.zero(faults.data(), faults.size_bytes());
}

/// A bad header fails every window. `window_faults` may be null.
WARPPACK_DEVICE void report_header(simt::warp warp, fault cause, status* outcome,
                                   fault* window_faults, u64 windows) {
  if (cause == fault::none) return;
  simt::atomic_max(&outcome->word, status::of_frame(cause).word);
  if (window_faults == nullptr) return;
  for (u64 window = warp.lane(); window < windows; window += simt::warp_size) {
    window_faults[window] = cause;
  }
}

}  // namespace warppack::windowing
