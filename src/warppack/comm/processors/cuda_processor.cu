#include "warppack/array/cuda.hpp"
#include "warppack/comm/fold/kernel.cuh"
#include "warppack/comm/processors/fill_kernel.cuh"
#include "warppack/comm/processors/processor.hpp"
#include "warppack/engine/cuda/stream_queue.cuh"

namespace warppack::comm {
namespace {

namespace gpu = engine::cuda;

/// What kernels report, in page-locked memory, so that reading it takes no copy.
struct reports {
  comm::receipts receipts;
  status fault;
};

__global__ void write_signature(signature* to, signature value) { *to = value; }

__global__ void note_signature(reports* to, u32 peer, const signature* theirs, signature own) {
  to->receipts.note(peer, *theirs, own);
}

__global__ void note_fault(reports* to, const status* outcome) {
  if (!outcome->ok() && to->fault.ok()) to->fault = *outcome;
}

class cuda_processor final : public processor {
 public:
  cuda_processor(cuda_stream stream, memory_resource& resource)
      : stream_(stream),
        resource_(&resource),
        queue_(stream),
        pinned_(sizeof(reports), stream, gpu::pinned_memory()),
        reports_(new(pinned_.data()) reports{}),
        outcome_(sizeof(status), stream, resource) {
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
    load(note_fault);
  }

  std::optional<cuda_stream> stream() const override { return stream_; }

  std::shared_ptr<std::byte[]> allocate(u64 bytes) override {
    const auto owner = std::make_shared<buffer>(bytes, stream_, *resource_);
    gpu::fill_async(owner->data(), 0, bytes, stream_);
    return {owner, owner->data()};
  }

  void copy(std::byte* to, const std::byte* from, u64 bytes) override {
    gpu::copy_async(to, from, bytes, stream_);
  }

  void fill(std::span<std::byte> to, std::byte value) override {
    gpu::fill_async(to.data(), static_cast<u8>(value), to.size(), stream_);
  }

  void fill_if(const u32* condition, std::span<std::byte> to, std::byte value) override {
    fill_kernel::enqueue(queue_, {condition, to.data(), to.size(), value});
  }

  void fetch(void* to, const std::byte* from, u64 bytes) override {
    gpu::copy_async(to, from, bytes, stream_);
    gpu::synchronize(stream_);
  }

  void fold(const fold_job& job) override { enqueue_fold(queue_, job); }

  void compress(const descriptor& described, const std::byte* values, std::span<std::byte> frame,
                compress_result* result) override {
    cuda::compress_async(described, {{values, described.uncompressed_size()}}, frame, result,
                         workspace(cuda::compress_workspace_size(described)), stream_);
  }

  void decompress(const descriptor& described, std::span<const std::byte> frame,
                  std::byte* values) override {
    auto* const outcome = reinterpret_cast<status*>(outcome_.data());
    cuda::decompress_async(described, frame, {{values, described.uncompressed_size()}}, outcome,
                           workspace(cuda::decompress_workspace_size(described)), stream_);
    launch_alone(note_fault, reports_, outcome);
  }

  status take_fault() override { return std::exchange(reports_->fault, {}); }

  void write(signature* to, const signature& value) override {
    launch_alone(write_signature, to, value);
  }

  void note_receipt(u32 peer, const signature* theirs, const signature& own) override {
    launch_alone(note_signature, reports_, peer, theirs, own);
  }

  comm::receipts& receipts() override { return reports_->receipts; }

 private:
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

  std::span<std::byte> workspace(u64 bytes) {
    if (bytes > workspace_.size()) workspace_ = buffer(bytes, stream_, *resource_);
    return workspace_.span();
  }

  cuda_stream stream_;
  memory_resource* resource_;
  gpu::stream_queue queue_;
  buffer pinned_;
  reports* reports_;
  buffer outcome_;
  buffer workspace_;  ///< The engine's, for pipelines.
};

}  // namespace

std::unique_ptr<processor> make_cuda_processor(cuda_stream stream, memory_resource& resource) {
  return std::make_unique<cuda_processor>(stream, resource);
}

}  // namespace warppack::comm
