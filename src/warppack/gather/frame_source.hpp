// A frame as the source of data flows.
#pragma once

#include "warppack/array/cuda.hpp"
#include "warppack/engine/cuda/kernels/kernel_job.hpp"
#include "warppack/gather/geometry/window_set.hpp"

namespace warppack::cuda {

/// A trivially copyable view of a `frame_source`, with the launch limits of a kernel that uses it.
struct frame_view {
  static constexpr u32 threads = 256;  ///< The required number of threads per block.

  /// @cond INTERNAL
  const engine::cuda::decode_job* job = nullptr;
  /// @endcond
  u32 blocks = 0;        ///< The maximum number of blocks in the grid.
  u32 shared_bytes = 0;  ///< The shared scratch memory that a handle needs.
  /// @cond INTERNAL
  u32 slot_elements = 0;
  u32 pixel_bytes = 0;
  u64 extents[3] = {};  ///< Width, height and depth.
  windowing::tile_grid grid = {};
  /// @endcond
};

/// Options for a `frame_source`.
struct frame_source_options {
  /// The number of blocks in the grid. Each block gets device memory for one decoded tile, so
  /// prefer a few blocks that loop over the work.
  u32 blocks = 0;
  /// A tile's intermediate streams are also kept in shared memory if the scratch then stays within
  /// this size.
  u32 shared_bytes = 0;
};

/// Makes a compressed frame the source of a data flow, and owns the device memory that blocks
/// decode its tiles in. Only one flow of one kernel may use it at a time.
class frame_source {
 public:
  /// Prepares a frame in device memory, and synchronizes `stream`. The frame must outlive this
  /// object. It must have one to three axes, of which the last is x, or a usage error is thrown.
  frame_source(const descriptor& described, std::span<const std::byte> frame,
               frame_source_options options, cuda_stream stream,
               memory_resource& resource = device_memory());

  /// Returns the view to pass to `data_flow::source`.
  const frame_view& view() const { return view_; }

 private:
  buffer memory_;
  frame_view view_;
};

}  // namespace warppack::cuda

namespace warppack::windowing {

/// @cond INTERNAL
struct source_layout {
  cuda::frame_view view;
  engine::cuda::decode_job job;  ///< To be copied to `view.job`.
  u64 bytes;
};

/// With null `memory`, only `bytes` means anything.
source_layout lay_out_source(const descriptor& described, std::span<const std::byte> frame,
                             cuda::frame_source_options options, std::byte* memory);
/// @endcond

}  // namespace warppack::windowing
