// A volume stays compressed on the GPU, and batches of random crops are read straight from it.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <random>
#include <warppack/warppack.hpp>

namespace cuda = warppack::cuda;
// A program that includes CUDA's headers would call cudaMemcpyAsync and the like instead.
namespace runtime = warppack::engine::cuda;
using warppack::coordinate;

constexpr coordinate side = 192;
constexpr coordinate crop = 32;
constexpr coordinate crops_in_batch = 16;
constexpr double bound = 1e-3;

/// Beyond the volume, its edge goes on.
float density(coordinate z, coordinate y, coordinate x) {
  const auto phase = [](coordinate at) {
    return static_cast<float>(std::clamp<coordinate>(at, 0, side - 1)) / 20;
  };
  return std::sin(phase(x)) * std::cos(phase(y)) + std::sin(phase(z) / 2);
}

int main() try {
  if (const auto why = cuda::why_unavailable()) {
    std::cout << "skipped: " << *why << '\n';
    return 77;
  }
  const runtime::owned_stream stream;
  const auto upload = [&](const auto& host) {
    warppack::buffer copy(host.size() * sizeof host[0], stream.get(), cuda::device_memory());
    runtime::copy_async(copy.data(), host.data(), copy.size(), stream.get());
    return copy;
  };

  std::vector<float> volume(side * side * side);
  for (coordinate i = 0; i < std::ssize(volume); ++i) {
    volume[i] = density(i / side / side, i / side % side, i % side);
  }
  // Tiles no larger than a crop keep down what is decoded in vain.
  const warppack::descriptor described(
      warppack::dtype::f32, {side, side, side},
      {.pipeline = "fast", .tile = {16, 16, 32}, .bound = warppack::error_bound::absolute(bound)});
  const auto frame = cuda::compress(described, {upload(volume).span()}, stream.get());

  std::mt19937 engine;
  std::uniform_int_distribution<coordinate> anywhere(-crop / 2, side - crop / 2);
  std::vector<coordinate> origins(3 * crops_in_batch);
  std::ranges::generate(origins, [&] { return anywhere(engine); });
  const auto device_origins = upload(origins);
  const auto crops = warppack::windows::at(
      {reinterpret_cast<const coordinate*>(device_origins.data()), origins.size()},
      {crop, crop, crop}, warppack::padding::edge());

  std::vector<float> found(crops_in_batch * crop * crop * crop);
  const auto batch = upload(found);
  cuda::gather(described, frame.span(), crops, {batch.span()}, stream.get());
  runtime::copy_async(found.data(), batch.data(), batch.size(), stream.get());
  runtime::synchronize(stream.get());

  double worst = 0;
  for (coordinate i = 0; i < std::ssize(found); ++i) {
    const coordinate* const origin = &origins[i / (crop * crop * crop) * 3];
    const double wanted = density(origin[0] + i / crop / crop % crop, origin[1] + i / crop % crop,
                                  origin[2] + i % crop);
    worst = std::max(worst, std::abs(found[i] - wanted));
  }
  std::cout << crops_in_batch << " crops from " << frame.size() << " of "
            << described.uncompressed_size() << " bytes, within " << worst << '\n';
  return worst <= bound ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
