// Compresses and restores an array on the GPU, with one wait for the two of them.
#include <cmath>
#include <iostream>
#include <warppack/warppack.hpp>

namespace cuda = warppack::cuda;
// A program that includes CUDA's headers would call cudaMemcpyAsync and the like instead.
namespace runtime = warppack::engine::cuda;

int main() try {
  if (const auto why = cuda::why_unavailable()) {
    std::cout << "skipped: " << *why << '\n';
    return 77;
  }
  std::vector<float> host(1 << 20);
  for (std::size_t i = 0; i < host.size(); ++i) host[i] = std::sin(static_cast<float>(i));

  const warppack::descriptor described(warppack::dtype::f32, {host.size()});
  const runtime::owned_stream stream;
  const auto allocate = [&](std::size_t bytes) {
    return warppack::buffer(bytes, stream.get(), cuda::device_memory());
  };
  struct results {
    warppack::compress_result compressed;
    warppack::status restored;
  };
  const auto values = allocate(described.uncompressed_size());
  const auto copy = allocate(described.uncompressed_size());
  const auto frame = allocate(described.max_compressed_size());
  const auto workspace = allocate(std::max(cuda::compress_workspace_size(described),
                                           cuda::decompress_workspace_size(described)));
  const auto result_memory = allocate(sizeof(results));
  auto* on_device = reinterpret_cast<results*>(result_memory.data());
  runtime::copy_async(values.data(), host.data(), values.size(), stream.get());

  cuda::compress_async(described, {values.span()}, frame.span(), &on_device->compressed,
                       workspace.span(), stream.get());
  cuda::decompress_async(described, frame.span(), {copy.span()}, &on_device->restored,
                         workspace.span(), stream.get());

  results outcome;
  std::vector<float> restored(host.size());
  runtime::copy_async(&outcome, on_device, sizeof outcome, stream.get());
  runtime::copy_async(restored.data(), copy.data(), copy.size(), stream.get());
  runtime::synchronize(stream.get());
  warppack::check(outcome.compressed.status);
  warppack::check(outcome.restored);
  std::cout << values.size() << " -> " << outcome.compressed.frame_bytes << " bytes\n";
  return restored == host ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
