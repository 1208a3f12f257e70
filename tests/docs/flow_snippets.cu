// The snippets of docs/windows.md.
#include "docs/on_gpu.hpp"
#include "snippets/windows.inc"
#include "warppack/warppack.hpp"

namespace manual {

TEST_P(manual_on_gpu, crops_are_gathered_from_a_frame) {
  constexpr warppack::coordinate side = 64;
  const warppack::descriptor described(warppack::dtype::f32, {side, side, side});
  const warppack::buffer packed =
      warppack::cuda::compress(described, {place(counting(side * side * side))}, stream);
  const auto frame = packed.span();
  const std::vector<warppack::coordinate> corners{3, 10, 20, -5, 40, 50};
  const std::span origins(reinterpret_cast<const warppack::coordinate*>(place(corners).data()),
                          corners.size());
  const auto batch = zeros(2 * 32 * 32 * 32 * sizeof(float));
#include "snippets/windows_1.inc"
  std::vector<float> expected;
  for (int crop = 0; crop < 2; ++crop) {
    for (int i = 0; i < 32 * 32 * 32; ++i) {
      const auto at = [&](int axis, int step) {
        return std::clamp<warppack::coordinate>(corners[3 * crop + axis] + step % 32, 0, side - 1);
      };
      expected.push_back((at(0, i / 1024) * side + at(1, i / 32)) * side + at(2, i));
    }
  }
  EXPECT_TRUE(same_bytes(fetch(batch), bytes_of(expected)));
}

namespace {

// Each block reads one tile from the top of the image.
constexpr unsigned blocks = 3;
constexpr unsigned tile_pixels = 64 * 64;
__device__ float tiles_read[blocks * tile_pixels];

__device__ void report(const float* tile, warppack::cuda::flow_outcome outcome) {
  for (unsigned i = threadIdx.x; i < tile_pixels; i += blockDim.x)
    tiles_read[blockIdx.x * tile_pixels + i] = outcome.ok() ? tile[i] : -1;
}

__global__ void kernel(warppack::cuda::flow_ref<float> ref) {
  __shared__ alignas(32) float shared_buffer[tile_pixels];
  const warppack::coordinate x = 64 * blockIdx.x;
  const warppack::coordinate y = 0;
#include "snippets/windows_3.inc"
  report(shared_buffer, outcome);
}

__global__ void kernel(warppack::cuda::frame_flow_ref<float> ref) {
  extern __shared__ __align__(32) float shared_buffer[];
  auto* const shared_scratch = reinterpret_cast<std::byte*>(shared_buffer + tile_pixels);
#include "snippets/windows_5.inc"
  const warppack::cuda::flow_tile place{64 * static_cast<warppack::coordinate>(blockIdx.x), 0};
  in.update_tiles(&place, 1);
  in.trigger();
  in.sync();
  report(shared_buffer, in.close());
}

/// The pixels of the image count up from 0, in rows that are `pitch` apart.
void expect_tiles_were_read(unsigned pitch) {
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  std::vector<float> actual(blocks * tile_pixels), expected;
  EXPECT_EQ(cudaMemcpyFromSymbol(actual.data(), tiles_read, sizeof tiles_read), cudaSuccess);
  for (unsigned block = 0; block < blocks; ++block) {
    for (unsigned i = 0; i < tile_pixels; ++i)
      expected.push_back(i / 64 * pitch + 64 * block + i % 64);
  }
  EXPECT_TRUE(same_bytes(bytes_of(actual), bytes_of(expected)));
}

}  // namespace

TEST_P(manual_on_gpu, flows_read_tiles_of_an_image_and_of_a_frame) {
  auto* const image = reinterpret_cast<float*>(place(counting(700 * 1024)).data());
#include "snippets/windows_2.inc"
  expect_tiles_were_read(1024);

  const warppack::descriptor described(warppack::dtype::f32, {700, 1000});
  const warppack::buffer packed =
      warppack::cuda::compress(described, {place(counting(700 * 1000))}, stream);
  const auto frame = packed.span();
  const unsigned buffer_bytes = tile_pixels * sizeof(float);
#include "snippets/windows_4.inc"
  expect_tiles_were_read(1000);
}

}  // namespace manual
