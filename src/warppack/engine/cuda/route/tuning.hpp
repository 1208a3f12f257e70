// How kernels are launched on each architecture. None of it changes a result.
#pragma once

#include "warppack/core/integer.hpp"

namespace warppack::engine::cuda {

/// The blocks that a multiprocessor is to hold, which decides a thread's registers.
struct blocks_by_width {
  u32 narrow;  ///< For elements of up to 4 bytes.
  u32 wide;

  constexpr u32 of(u32 element_bytes) const { return element_bytes == 8 ? wide : narrow; }
};

/// Blocks are counted at their largest size. The defaults were measured on Hopper.
struct tuning {
  u32 architecture;                  ///< The oldest that it is for, as in sm_80.
  u32 resident_threads = 1536;       ///< Some hold 2,048, but no kernel asks for that.
  u32 reserved_shared_bytes = 1024;  ///< What CUDA adds to each block's.
  /// Streams that are revisited go to the workspace if they would leave room for fewer blocks.
  u32 fewest_blocks = 2;

  /// The same everywhere, since host and device must agree on it.
  static constexpr u32 light_warps = 4;
  blocks_by_width light_decoder = {8, 4};
  blocks_by_width light_gatherer = {8, 4};
  blocks_by_width light_encoder = {4, 2};

  u32 interpreting_encoder = 3;
  u32 matching_encoder = 4;
  u32 interpreting_decoder = 4;
  blocks_by_width mixed_decoder = {4, 2};  ///< As many warps as the light decoder has.
  u32 rewriter = 2;

  u32 streamed_encoder = 3;
  /// One less for 4-byte units, and two with much to address. With registers to spare, ptxas would
  /// keep a stream's cursor out of the uniform ones, which is slower.
  u32 streamed_decoder = 6;
  u32 solo_decoder = 4;  ///< It gives up one for its spare scratch, but no more.
  blocks_by_width chained_encoder = {3, 2};
  blocks_by_width chained_decoder = {4, 3};
  blocks_by_width runs = {4, 2};
  blocks_by_width run_gatherer = {28, 16};  ///< Of one warp.
  u32 passes_encoder = 3;
  blocks_by_width passes_decoder = {4, 3};
  /// Half of them have a stream of entropy. With so few, registers allow another block.
  u32 passes_decoder_warps = 6;
  blocks_by_width tree_encoder = {3, 3};
  blocks_by_width shared_tree_encoder = {4, 2};
  blocks_by_width tree_decoder = {4, 3};
};

inline constexpr tuning tunings[] = {
    {.architecture = 80},
    {.architecture = 0, .resident_threads = 1024, .reserved_shared_bytes = 0, .fewest_blocks = 1},
};

constexpr tuning tuning_for(u32 architecture) {
  const tuning* row = tunings;
  while (row->architecture > architecture) ++row;
  return *row;
}

/// For launch bounds.
#ifdef __CUDA_ARCH__
inline constexpr tuning compiled_tuning = tuning_for(__CUDA_ARCH__ / 10);
#else
inline constexpr tuning compiled_tuning = tunings[0];
#endif

struct device_limits {
  u32 multiprocessors;
  u32 shared_bytes;  ///< The most that one block may have.
  u32 architecture;
};

struct launch_shape {
  u32 blocks;
  u32 threads;
  u32 shared_bytes;
};

}  // namespace warppack::engine::cuda
