// Runs the kernel of kernel.cuh, and compares what it makes with the CPU's.
#pragma once

#include "batch/harness.hpp"
#include "device/kernel.cuh"

namespace warppack::test {

using block_shape = std::array<u32, 3>;
using launcher = std::function<void(block_shape threads, u32 shared_bytes, const kernel_job& job)>;

inline constexpr u32 launched_blocks = 2;

struct chunk_kernel {
  launcher launch;
  u32 scratch_bytes;
};

struct mistakes {
  u32 input_shift = 0;
  u32 scratch_shift = 0;
  u32 extra_threads = 0;
};

/// A compressor and a decompressor, and where and how they are launched.
struct kernel_pair {
  backend& target;
  batch::chunk_options options;
  u32 max_chunk_bytes;
  bool is_block;
  block_shape threads;
  chunk_kernel compressor;
  chunk_kernel decompressor;

  /// Checks that all callers get one result, and that nothing past a capacity changes.
  std::vector<chunk_result> run(const chunk_kernel& kernel, route way,
                                const std::vector<chunk_input>& chunks, mistakes made = {}) const;
  std::vector<chunk_result> on_cpu(batch::chunk_task task,
                                   const std::vector<chunk_input>& chunks) const;

  /// Of those sizes that are not over the maximum, with room to be compressed.
  std::vector<chunk_input> originals(const std::vector<u32>& sizes) const;

  void expect_round_trips(route way, const std::vector<u32>& sizes) const;
  void expect_the_cpus_verdict_on_damage() const;
  void expect_small_outputs_refused() const;
};

#ifdef WARPPACK_HAS_CODEGEN
/// A kernel that runs `code_chunks<coder, is_block>`, for the current GPU, linked with any
/// `functions`.
launcher link_for_gpu(const std::string& declarations, const std::string& coder, bool is_block,
                      std::vector<bytes> functions = {});
#endif

}  // namespace warppack::test
