// Keeping memory busy across launches, from sm_90 on. Like machine.cuh, it has a twin for fibers.
#pragma once

#include "warppack/simt/machine.cuh"

namespace warppack::simt {

/// Once all blocks have called this, the stream's next kernel may start, if it was launched so.
WARPPACK_DEVICE void let_next_launch_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// A kernel that may start early must call this before it writes, or relies on what it reads.
WARPPACK_DEVICE void wait_for_earlier_launches() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Starts bringing global memory into the L2 cache. Address and size are multiples of 16.
WARPPACK_DEVICE void prefetch_range([[maybe_unused]] const std::byte* from,
                                    [[maybe_unused]] u32 bytes) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(bytes));
#endif
}

}  // namespace warppack::simt
