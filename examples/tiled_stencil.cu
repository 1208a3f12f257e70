// A five-point stencil on double-buffered tiles. One flow gathers the next tile with its halo while
// the block computes, and another scatters the result. Padding and clipping leave no edge cases.
#include <algorithm>
#include <warppack/gather/flow.cuh>

#include "cuda_helpers.cuh"

namespace flows = warppack::cuda;

constexpr int width = 1000;
constexpr int height = 700;
constexpr int side = 48;
constexpr int margin = 4;  // One column would do, but with four the rows move as whole vectors.
constexpr int halo_width = side + 2 * margin;
constexpr int halo_height = side + 2;
constexpr int tiles_across = (width + side - 1) / side;
constexpr int tile_count = tiles_across * ((height + side - 1) / side);

__global__ void laplacian(const __grid_constant__ flows::flow_ref<int> input,
                          const __grid_constant__ flows::flow_ref<int> output,
                          flows::flow_outcome* failure) {
  alignas(16) __shared__ int halos[2][halo_width * halo_height];
  alignas(16) __shared__ int result[side * side];
  flows::flow_handle<int> in(input, halos[0], halo_width * halo_height);
  flows::flow_handle<int> out(output, result, side * side);
  const auto transfer = [](flows::flow_handle<int>& flow, int tile, int left, int above) {
    const flows::flow_tile place{tile % tiles_across * side - left,
                                 tile / tiles_across * side - above};
    flow.update_tiles(&place, 1);
    flow.trigger();
  };

  transfer(in, blockIdx.x, margin, 1);
  for (int tile = blockIdx.x, turn = 0; tile < tile_count; tile += gridDim.x, turn ^= 1) {
    in.sync();
    in.switch_buffer(halos[turn ^ 1]);
    if (tile + gridDim.x < tile_count) transfer(in, tile + gridDim.x, margin, 1);

    for (int i = threadIdx.x; i < side * side; i += blockDim.x) {
      const int* const centre = &halos[turn][(i / side + 1) * halo_width + i % side + margin];
      result[i] = centre[-1] + centre[1] + centre[-halo_width] + centre[halo_width] - 4 * centre[0];
    }
    transfer(out, tile, 0, 0);
  }
  if (const auto outcome = in.close(); !outcome.ok()) *failure = outcome;
  if (const auto outcome = out.close(); !outcome.ok()) *failure = outcome;
}

int main() {
  skip_without_gpu();
  std::vector<int> image(width * height);
  for (int i = 0; i < width * height; ++i) image[i] = i % 1009 * (i % 997) % 256;
  const device_array<int> source(image);
  const device_array<int> destination(image.size());
  const device_array<flows::flow_outcome> failure(1);

  flows::data_flow<int> input;
  input.source(source.data(), {.width = width, .height = height})
      .tile(halo_width, halo_height)
      .pad(warppack::padding::edge());
  flows::data_flow<int> output;
  output.destination(destination.data(), {.width = width, .height = height}).tile(side, side);
  laplacian<<<64, 256>>>(input.ref(), output.ref(), failure.data());
  check(cudaGetLastError());
  flows::check_flow(failure.download().front());

  const std::vector<int> found = destination.download();
  const auto at = [&](int x, int y) {
    return image[std::clamp(y, 0, height - 1) * width + std::clamp(x, 0, width - 1)];
  };
  int wrong = 0;
  for (int i = 0; i < width * height; ++i) {
    const int x = i % width;
    const int y = i / width;
    wrong += found[i] != at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1) - 4 * at(x, y);
  }
  std::printf("%d tiles, %d wrong pixels\n", tile_count, wrong);
  return wrong == 0 ? 0 : 1;
}
