// What the kernels that write each touch straight to the batch have in common.
#pragma once

#include "warppack/codecs/light/group.hpp"
#include "warppack/engine/cuda/kernels/kernel_job.hpp"
#include "warppack/gather/kernels/faults.cuh"

namespace warppack::windowing {

inline engine::cuda::decode_job decoding_to_batch(const gather_call& call, const frame_plan& plan,
                                                  status* outcome) {
  return {plan,
          {call.frame.data(), call.frame.size(), call.output.values.data(), nullptr, nullptr},
          outcome,
          {}};
}

/// From a part of a flat array to the batch.
WARPPACK_DEVICE transfer flat_share(const window_set& set, u32 window, interval part) {
  const share own(set.along(window, 0), part, set.array.extents[0], set.pad);
  constexpr reach one{1, 0, 1};
  return {{own.in_part, 0, 0}, {window * set.elements + own.in_window, 0, 0}, own.taken, one, one};
}

/// For a whole warp, if the touch's tile has failed.
WARPPACK_DEVICE void report_touch(status* outcome, fault* window_faults, u32 window, u32 tile,
                                  fault cause) {
  if (simt::warp{}.lane() != 0) return;
  simt::atomic_max(&outcome->word, status::of_tile(cause, tile).word);
  if (window_faults != nullptr) window_faults[window] = cause;
}

/// Pads a share whose elements the warp has written to the batch, and clears those if its tile has
/// failed. It is static, or nvcc's stub for the host would stand in for it on fibers.
WARPPACK_DEVICE_COLD static void complete_share(transfer share, std::byte* batch, u32 width,
                                                bool has_failed, padding pad) {
  const simt::warp warp;
  warp.sync();  // Lanes now read and overwrite what others wrote.
  const placement taken = share.to.moved_by(share.x.before, share.y.before, share.z.before);
  const auto element = [&](placement box, position at) {
    return codecs::light::elements{batch + (box.first + box.offset_of(at)) * width, 1, width};
  };
  WARPPACK_NO_UNROLL
  for (u64 index = warp.lane(); index < share.elements(); index += simt::warp_size) {
    const u32 row = static_cast<u32>(index) / share.x.extent;
    const position at{static_cast<u32>(index) % share.x.extent, row % share.y.extent,
                      row / share.y.extent};
    if (share.has(at) && !has_failed) continue;
    u64 value = pad.bits;
    if (share.has(at) || pad.repeats_edge)
      value = has_failed ? 0 : element(taken, share.nearest(at)).at<u64>(0);
    element(share.to, at).set(0, value);
  }
}

}  // namespace warppack::windowing
