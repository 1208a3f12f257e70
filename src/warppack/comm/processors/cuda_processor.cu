#include "warppack/comm/fold/kernel.cuh"
#include "warppack/comm/processors/fill_kernel.cuh"
#include "warppack/comm/processors/processor.hpp"
#include "warppack/engine/cuda/stream_queue.cuh"

namespace warppack::comm {
namespace {

namespace gpu = engine::cuda;

/// Page-locked, so that reading them takes no copy.
std::shared_ptr<reports> make_reports() {
  const auto memory = std::make_shared<buffer>(sizeof(reports), nullptr, gpu::pinned_memory());
  return {memory, new (memory->data()) reports{}};
}

__global__ void write_signature(signature* to, signature value) { *to = value; }

__global__ void note_signature(reports* to, u32 peer, const signature* theirs, signature own) {
  to->receipts.note(peer, *theirs, own);
}

__global__ void keep_first_fault(reports* to, const status* outcome) {
  if (!outcome->ok() && to->fault.ok()) to->fault = *outcome;
}

class cuda_processor final : public processor {
 public:
  cuda_processor(cuda_stream stream, memory_resource& resource)
      : processor(std::make_unique<cuda_executor>(stream, resource), make_reports()),
        stream_(processor::stream().value()),
        queue_(stream_) {
    load_kernels<float>();
    load_kernels<double>();
    load_kernels<i64>();
    load(gpu::entry<block_fold_kernel<codecs::mx::e4m3>>);
    load(gpu::entry<block_fold_kernel<codecs::mx::int8>>);
    load(gpu::entry<block_fold_kernel<codecs::mx::e2m1>>);
    load(gpu::entry<fp4_sum_kernel>);
    load(gpu::entry<fill_kernel>);
    load(write_signature);
    load(note_signature);
    load(keep_first_fault);
  }

  void fill_if(const u32* condition, std::span<std::byte> to, std::byte value) override {
    fill_kernel::enqueue(queue_, {condition, to.data(), to.size(), value});
  }

  void fold(const fold_job& job) override { enqueue_fold(queue_, job); }

  void write(signature* to, const signature& value) override {
    launch_alone(write_signature, to, value);
  }

  void note_receipt(u32 peer, const signature* theirs, const signature& own) override {
    launch_alone(note_signature, noted(), peer, theirs, own);
  }

 private:
  void note_fault(const status* outcome) override {
    launch_alone(keep_first_fault, noted(), outcome);
  }

  /// CUDA loads a kernel at its first launch, and may then wait for a transfer that has stalled.
  template <class Kernel>
  static void load(Kernel* kernel) {
    cudaFuncAttributes unused;
    gpu::check(cudaFuncGetAttributes(&unused, kernel), "loading a kernel");
  }

  template <class Real>
  static void load_kernels() {
    load(gpu::entry<fold_kernel<Real, true>>);
    load(gpu::entry<fold_kernel<Real, false>>);
  }

  template <class... Arguments>
  void launch_alone(void (*kernel)(Arguments...), std::type_identity_t<Arguments>... arguments) {
    void* addresses[] = {&arguments...};
    gpu::check(cudaLaunchKernel(reinterpret_cast<const void*>(kernel), 1, 1, addresses, 0, stream_),
               "launching a kernel");
  }

  cuda_stream stream_;
  gpu::stream_queue queue_;
};

}  // namespace

std::unique_ptr<processor> make_cuda_processor(cuda_stream stream, memory_resource& resource) {
  return std::make_unique<cuda_processor>(stream, resource);
}

}  // namespace warppack::comm
