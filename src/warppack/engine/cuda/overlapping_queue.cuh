// The queue for kernels that may start while the stream's last one still runs. Each of their
// threads must call `simt::wait_for_earlier_launches`.
#pragma once

#include "warppack/engine/cuda/stream_queue.cuh"

namespace warppack::engine::cuda {

class overlapping_queue {
 public:
  /// The architecture in `limits` must be the one that the kernels were compiled for.
  overlapping_queue(cuda_stream stream, device_limits limits) : stream_(stream), limits_(limits) {}

  device_limits limits() const { return limits_; }

  template <class Kernel>
  void launch(launch_shape shape, const typename Kernel::job_type& job) const {
    if (shape.shared_bytes > 48 << 10) {
      check(cudaFuncSetAttribute(entry_of<Kernel>(), cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 static_cast<int>(limits_.shared_bytes)),
            "raising a kernel's shared memory");
    }
    cudaLaunchAttribute overlap{};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{shape.blocks, shape.threads, shape.shared_bytes,
                                    stream_,      &overlap,      limits_.architecture >= 90};
    check(cudaLaunchKernelEx(&config, entry<Kernel>, job), "launching a kernel");
  }

 private:
  cuda_stream stream_;
  device_limits limits_;
};

}  // namespace warppack::engine::cuda
