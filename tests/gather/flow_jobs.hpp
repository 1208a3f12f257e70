// The arguments of the kernels in flow_kernels.cuh, and their launches on a GPU.
#pragma once

#include "warppack/gather/flow.hpp"

namespace warppack::test {

/// Tile i moves from `from[i]` in one flow to `to[i]` in another.
struct ferry_terms {
  const cuda::flow_tile* from;
  const cuda::flow_tile* to;
  u32 count;
  u32 per_round;
  u32 buffer_pixels;
  cuda::flow_outcome* outcomes;  ///< One for each block.
  bool triggers_after_closing = false;
};

enum class reset_kind : u8 { none, base, pitched, planar, surface };

template <class Pixel>
struct ferry_job {
  ferry_terms terms = {};
  cuda::flow_ref<Pixel> in = {};
  cuda::flow_ref<Pixel> out = {};
  Pixel* other_buffer = nullptr;
  // What the source is reset to.
  reset_kind resets = reset_kind::none;
  const Pixel* base = nullptr;
  cuda::pitched_geometry pitched = {};
  cuda::planar_geometry planar = {};
  cuda::surface surface = {};
};

struct frame_ferry_job {
  ferry_terms terms;
  cuda::frame_flow_ref<u32> in;
  cuda::flow_ref<u32> out;
  fault* faults;
};

template <class Pixel>
void launch_on_gpu(const ferry_job<Pixel>& job, engine::cuda::launch_shape shape,
                   cuda_stream stream);
void launch_on_gpu(const frame_ferry_job& job, engine::cuda::launch_shape shape,
                   cuda_stream stream);

}  // namespace warppack::test
