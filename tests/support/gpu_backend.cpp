#include "support/backend.hpp"

#ifdef WARPPACK_HAS_CUDA
#include "support/poisoning_resource.hpp"
#include "warppack/engine/cuda/check.hpp"

namespace warppack::test {
namespace {

namespace gpu = engine::cuda;

class gpu_backend final : public backend {
 public:
  explicit gpu_backend(bool captured_in_graphs) : captured_(captured_in_graphs) {
    // Tests allocate by the thousand, so the pool should keep what it gets.
    cudaMemPool_t pool = nullptr;
    u64 everything = ~u64{0};
    gpu::check(cudaDeviceGetDefaultMemPool(&pool, 0), "finding the pool");
    gpu::check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &everything),
               "setting up the pool");
  }

  std::span<std::byte> place(std::span<const std::byte> contents, u32 misalignment) override {
    const auto placed =
        allocations_
            .emplace_back(misalignment + contents.size(), stream_.get(), cuda::device_memory())
            .span()
            .subspan(misalignment);
    gpu::copy_async(placed.data(), contents.data(), contents.size(), stream_.get());
    return placed;
  }

  bytes fetch(std::span<const std::byte> placed) override {
    bytes copy(placed.size());
    gpu::copy_async(copy.data(), placed.data(), placed.size(), stream_.get());
    gpu::synchronize(stream_.get());
    return copy;
  }

  void release() override { allocations_.clear(); }

  compress_result compress(const descriptor& described, array_input input,
                           std::span<std::byte> frame) override {
    const auto workspace = place_poison(cuda::compress_workspace_size(described), 3);
    return run<compress_result>([&](compress_result* result) {
      cuda::compress_async(described, input, frame, result, workspace, stream_.get());
    });
  }

  status decompress(const descriptor& described, std::span<const std::byte> frame,
                    array_output output) override {
    const auto workspace = place_poison(cuda::decompress_workspace_size(described), 3);
    return run<status>([&](status* outcome) {
      cuda::decompress_async(described, frame, output, outcome, workspace, stream_.get());
    });
  }

  void decompress_all(std::span<const decode_task> tasks) override {
    poisoning_resource resource;
    const cuda::decode_batch batch(tasks, stream_.get(), resource);
    submit([&] { batch.decompress_async(stream_.get()); });
    batch.wait_and_check(stream_.get());
  }

  void code_chunks(batch::chunk_task task, const batch::chunk_options& options,
                   const batch::chunk_arrays& chunks) override {
    constexpr std::array calls{batch::cuda::compress_async, batch::cuda::decompress_async,
                               batch::cuda::query_sizes_async};
    submit([&] { calls.at(static_cast<u32>(task))(options, chunks, stream_.get()); });
  }

  void on_stream(const std::function<void(cuda_stream)>& enqueue) override {
    submit([&] { enqueue(stream_.get()); });
  }

 private:
  template <class Result, class Enqueue>
  Result run(const Enqueue& enqueue) {
    const auto result = place_poison(sizeof(Result));
    submit([&] { enqueue(reinterpret_cast<Result*>(result.data())); });
    return load_le<Result>(fetch(result).data());
  }

  /// A graph is launched twice, so it must not count on what its first run found.
  void submit(const std::function<void()>& enqueue) {
    if (!captured_) return enqueue();
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    gpu::check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeGlobal), "capturing");
    enqueue();
    gpu::check(cudaStreamEndCapture(stream_.get(), &graph), "capturing");
    gpu::check(cudaGraphInstantiate(&executable, graph, 0), "instantiating a graph");
    for (int run = 0; run < 2; ++run) {
      gpu::check(cudaGraphLaunch(executable, stream_.get()), "launching a graph");
    }
    gpu::synchronize(stream_.get());
    cudaGraphExecDestroy(executable);
    cudaGraphDestroy(graph);
  }

  bool captured_;
  gpu::owned_stream stream_;
  std::vector<buffer> allocations_;
};

}  // namespace

std::unique_ptr<backend> make_gpu_backend(bool captured_in_graphs) {
  return std::make_unique<gpu_backend>(captured_in_graphs);
}

}  // namespace warppack::test

#else

std::unique_ptr<warppack::test::backend> warppack::test::make_gpu_backend(bool) { return nullptr; }

#endif
