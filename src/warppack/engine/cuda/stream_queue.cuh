// The queue that launches kernels on a CUDA stream.
#pragma once

#include "warppack/engine/cuda/check.hpp"
#include "warppack/engine/cuda/runtime.hpp"

namespace warppack::engine::cuda {

/// Launch bounds that ask for more threads than a multiprocessor holds are refused.
template <class Kernel>
inline constexpr u32 wanted_blocks =
    lesser(Kernel::min_blocks, compiled_tuning.resident_threads / Kernel::max_threads);

template <class Kernel>
__global__ __launch_bounds__(Kernel::max_threads,
                             wanted_blocks<Kernel>) void entry(const __grid_constant__
                                                               typename Kernel::job_type job) {
  Kernel::run(job);
}

/// Instantiating this compiles the kernel. One that takes long is declared `extern template` where
/// it is launched, and instantiated in a file of its own.
template <class Kernel>
const void* entry_of() {
  return reinterpret_cast<const void*>(entry<Kernel>);
}

class stream_queue {
 public:
  explicit stream_queue(cuda_stream stream) : stream_(stream), limits_(current_limits()) {}

  device_limits limits() const { return limits_; }

  void zero(void* memory, u64 bytes) const {
    check(cudaMemsetAsync(memory, 0, bytes, stream_), "clearing memory");
  }

  template <class Kernel>
  void launch(launch_shape shape, const typename Kernel::job_type& job) const {
    if (shape.shared_bytes > default_shared_limit) {
      // Always the same value, so that threads with different frames do not undo each other.
      check(cudaFuncSetAttribute(entry_of<Kernel>(), cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 static_cast<int>(limits_.shared_bytes)),
            "raising a kernel's shared memory");
    }
    void* arguments[] = {const_cast<void*>(static_cast<const void*>(&job))};
    check(cudaLaunchKernel(entry_of<Kernel>(), shape.blocks, shape.threads, arguments,
                           shape.shared_bytes, stream_),
          "launching a kernel");
  }

 private:
  static constexpr u32 default_shared_limit = 48 << 10;

  cuda_stream stream_;
  device_limits limits_;
};

}  // namespace warppack::engine::cuda
