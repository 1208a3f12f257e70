// The stencil that the flows suite times: a Laplacian by central differences, which repeats the
// image's edge.
#pragma once

#include "bench/measure.hpp"
#include "warppack/gather/flow.hpp"

namespace warppack::bench::flows {

/// Of the pixels at `distance` from the centre.
template <u32 Radius>
WARPPACK_HOST_DEVICE constexpr float weight_at(u32 distance) {
  static_assert(Radius == 1 || Radius == 4);
  constexpr float second_order[] = {-4, 1};
  constexpr float eighth_order[] = {-205.F / 36, 8.F / 5, -1.F / 5, 8.F / 315, -1.F / 560};
  return Radius == 1 ? second_order[distance] : eighth_order[distance];
}

/// Two dense images, aligned to 16 bytes, whose width is a multiple of 4 and more than a tile's.
struct stencil_images {
  const float* input;
  float* output;
  u32 width;
  u32 height;
};

struct stencil_task {
  stencil_images images;
  cuda::flow_outcome* failure;  ///< Written only by a flow that fails.
  cuda::detail::address_test reaches;
};

enum class schedule : u8 {
  block_per_tile,
  double_buffered,  ///< Resident blocks loop over the tiles, and load each during the one before.
};

struct stencil_kernel {
  bool is_by_hand;
  schedule order;
  u32 margin;  ///< The columns that it loads on each side of a tile.
  action enqueue;
};

/// The ways to run a task on a GPU, those by hand first.
template <u32 Radius>
std::vector<stencil_kernel> stencil_kernels(const stencil_task& task, cuda_stream stream);

}  // namespace warppack::bench::flows
