// Which kernel makes a product, and how its blocks divide the work. It was tuned on Hopper.
#pragma once

#include "warppack/engine/cuda/route/tuning.hpp"
#include "warppack/linear/jobs.hpp"

namespace warppack::linear {

/// That a multiprocessor holds of either kernel, with 128 registers a thread.
inline constexpr u32 resident_warps = 16;

/// What a block multiplies at a time.
struct kernel_shape {
  u32 groups;
  u32 bands;
  u32 step_panels;

  bool operator==(const kernel_shape&) const = default;
};

// Of `direct_kernel`. More sums leave registers for fewer panels.
inline constexpr kernel_shape one_group{1, 1, 4};
inline constexpr kernel_shape two_groups{2, 1, 2};
inline constexpr kernel_shape four_groups{4, 1, 1};
inline constexpr kernel_shape two_bands{4, 2, 1};

/// Of `staged_kernel`, which has a warp for each band.
inline constexpr kernel_shape staged{8, 8, 2};

struct schedule {
  kernel_shape shape;
  u32 passes;
  u32 block_bands;
  u32 slices;
  u32 slice_panels;
  u64 blocks;
  u64 workspace_bytes;
};

/// For at least one row.
schedule make_schedule(const packed_matrix& weights, u32 batch, engine::cuda::device_limits limits);

/// The most rows for which a schedule beats unpacking the matrix for cuBLAS.
u32 row_limit(const packed_matrix& weights, engine::cuda::device_limits limits);

}  // namespace warppack::linear
