// A frame as the source of data flows.
#pragma once

#include "warppack/array/cuda.hpp"
#include "warppack/engine/cuda/kernels/kernel_job.hpp"
#include "warppack/gather/geometry/window_set.hpp"

namespace warppack::cuda {

/// What a kernel knows of a `frame_source`. It is trivially copyable.
struct frame_view {
  static constexpr u32 threads = 256;  ///< What each block must have.

  const engine::cuda::decode_job* job = nullptr;
  u32 blocks = 0;        ///< The most that the grid may have.
  u32 shared_bytes = 0;  ///< The scratch that a handle needs.
  u32 slot_elements = 0;
  u32 pixel_bytes = 0;
  u64 extents[3] = {};  ///< Width, height and depth.
  windowing::tile_grid grid = {};
};

struct frame_source_options {
  /// The grid's size. Each block gets room for a decoded tile, so let a few loop over the work.
  u32 blocks = 0;
  /// A tile's intermediate streams go to shared memory too if the scratch then stays within this.
  u32 shared_bytes = 0;
};

/// Owns the device memory in which blocks decode a frame's tiles. The frame has one to three axes,
/// the last of which is x, and must outlive this. It serves one flow of one kernel at a time.
class frame_source {
 public:
  /// Waits for the stream. Throws a usage error for a frame of another rank.
  frame_source(const descriptor& described, std::span<const std::byte> frame,
               frame_source_options options, cuda_stream stream,
               memory_resource& resource = device_memory());

  const frame_view& view() const { return view_; }

 private:
  buffer memory_;
  frame_view view_;
};

}  // namespace warppack::cuda

namespace warppack::windowing {

struct source_layout {
  cuda::frame_view view;
  engine::cuda::decode_job job;  ///< To be copied to `view.job`.
  u64 bytes;
};

/// With null `memory`, only `bytes` means anything.
source_layout lay_out_source(const descriptor& described, std::span<const std::byte> frame,
                             cuda::frame_source_options options, std::byte* memory);

}  // namespace warppack::windowing
